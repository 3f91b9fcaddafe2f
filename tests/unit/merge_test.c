/* Merging separate recordings: time, hosts, and what is refused. */
#include "analysis/exits/side_exits.h"
#include "analysis/jit/jit_stats.h"
#include "merge_rig.h"

#define S NS_PER_S

/* Pid 101 takes 10 samples, exits once and compiles once a second. Clocks are up to 2 ms late. */
static void run_for(uint64_t seconds, uint64_t compiled)
{
	uint64_t process = add_described((struct event_process){ .key = 1 }, "puma");
	uint64_t stack = STACK(ruby("work", 1));

	EMIT(exit_counting, .process = process, .counting = true);
	EMIT(invalidation_counting, .process = process);
	for (uint64_t i = 0; i <= seconds; i++) {
		EMIT(clock,
		     .elapsed_ns = i * S + (i && i < seconds ? i * i % 3 * 2 * NS_PER_MS : 0));
		EMIT(stats_reading, .process = process);
		add_stat(process, "compiled_iseq_count", compiled + i);
		add_samples(process, stack, PLACE_JIT, i ? 10 : 0);
		add_exits(process, stack, "leave", i ? 1 : 0);
	}
}

static void record_for(uint64_t seconds)
{
	run_for(seconds, 0);
	EMIT(end, .user_cpu_ns = S, .bpf_cpu_ns = S, .max_rss_bytes = seconds);
}

static void test_equal_pids_of_two_hosts_stay_apart(void **state)
{
	(void)state;
	BEGIN_INPUT(.host = TEXT("a"));
	EMIT(notice, .message = TEXT("no BTF"));
	record_for(2);
	BEGIN_INPUT(.host = TEXT("b"), .unix_ns = S);
	record_for(3);
	assert_int_equal(merge_all(0), 0);
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_HOST),
			    "[host a];work - /a.rb:1 20\n[host b];work - /a.rb:1 30\n");
	assert_contains(REPORT("collapsed", 0), "[puma (pid 101 on b)];work - /a.rb:1 30");
	assert_contains(REPORT("collapsed", .group_by = LABEL_THREAD), "pid 101 on a)];work");
	assert_contains(REPORT("collapsed", .group_by = LABEL_CONTAINER), "[host b, outside");
	assert_contains(REPORT("exits", .group_by = LABEL_HOST), "Exit report for host b");
	assert_contains(REPORT("summary", 0), "PID  HOST");
	assert_contains(REPORT("html", 0), "\"host b\",\"processes\":[2],\"present_s\":3.0");
	assert_json("duration_s", "4.0");
	assert_json("notices", "[{'pid':null,'host':null,'message':'On a: no BTF'}]");
	assert_json("tracer",
		    "{'user_cpu_s':2.0,'bpf_cpu_s':2.0,'trap_cpu_s':null,'max_rss_bytes':3}");
	assert_json("processes.0.ended", "null");
	assert_json("processes.0.recorded_until_s", "2.0");
	assert_json("processes.0.exits.total", "2");
	assert_json("processes.1.host", "'b'");
	assert_json("processes.1.since_s", "1.0");
}

static void test_a_process_met_twice_counts_its_counters_once(void **state)
{
	__cleanup(process_list__free) struct process_list all = { 0 };
	__cleanup(jit_stats__free) struct jit_stats stats = { 0 };

	(void)state;
	BEGIN_INPUT(0);
	record_for(2);
	BEGIN_INPUT(.unix_ns = 60 * S);
	run_for(3, 500);
	EMIT(end, .bpf_cpu_ns = -1);
	assert_int_equal(merge_all(0), 0);
	all = profile__processes(rig.profile);
	stats = jit_stats__of(rig.profile, &all);
	assert_int_equal(jit_stats__find(&stats, "compiled_iseq_count")->value, 503);
	assert_int_equal(jit_stats__find(&stats, "compiled_iseq_count")->change, 5);
	assert_json("duration_s", "5.0");
	assert_json("tracer.bpf_cpu_s", "null");
	assert_contains(json_at("notices.0.message"), "No recording covers 58.0 s");
}

static void test_coverage_counts_a_process_only_while_it_was_recorded(void **state)
{
	__cleanup(process_list__free) struct process_list all = { 0 };

	(void)state;
	BEGIN_INPUT(.host = TEXT("a"));
	record_for(2);
	BEGIN_INPUT(.host = TEXT("b"), .exits = TEXT("off"));
	add_process("jobs", NULL);
	EMIT(clock, .elapsed_ns = 6 * S);
	EMIT(error, .message = TEXT("disk full"));
	EMIT(end, .bpf_cpu_ns = 0);
	assert_int_equal(merge_all(0), 0);
	all = profile__processes(rig.profile);
	assert_false(side_exits__count(rig.profile, &all).exact);
	assert_float_equal(side_exits__count(rig.profile, &all).coverage, 0.25, 1e-6);
	assert_json("notices.0.message", "'2.rbl ended with an error: disk full'");
}

static void test_nothing_is_exact_in_a_run_with_a_missing_part(void **state)
{
	(void)state;
	BEGIN_INPUT(.run = 5, .part = 1);
	record_for(2);
	BEGIN_INPUT(.run = 5, .part = 3, .unix_ns = 4 * S);
	record_for(2);
	assert_int_equal(merge_all(0), 0);
	assert_json("duration_s", "4.0");
	assert_json("processes.0.exits.exact", "false");
	assert_json("processes.1.exits.reason", "'a part of the run is missing'");
	assert_json("processes.1.invalidations_reason", "'a part of the run is missing'");
	assert_contains(json_at("notices.1.message"), "part 1 (1.rbl) and part 3 (2.rbl)");
}

static void test_the_timeline_is_level_at_every_phase(void **state)
{
	for (uint64_t phase_ms = 0; phase_ms < 1000; phase_ms += phase_ms / 10 == 49 ? 1 : 10) {
		const struct timeline_track *track;

		BEGIN_INPUT(.host = TEXT("a"));
		record_for(20);
		BEGIN_INPUT(.host = TEXT("b"), .unix_ns = 2 * S + phase_ms * NS_PER_MS);
		record_for(10);
		assert_int_equal(merge_all(0), 0);
		assert_int_equal(rig.profile->timeline.last, 19);
		track = &rig.profile->processes[2].track;
		assert_int_equal(track->count, 10);
		assert_in_range(track->points[0].span, 2, 3);
		for (size_t i = 0; i < track->count; i++) {
			assert_int_equal(track->points[i].span, track->points[0].span + i);
			assert_int_equal(track->points[i].samples[PLACE_JIT], 10);
		}
		reset_inputs(state);
	}
}

static void test_what_would_give_a_wrong_number_is_refused(void **state)
{
	const struct {
		struct event_start first, second;
		const char *cause;
	} cases[] = {
		{ { 0 }, { .unix_ns = 9 * S, .rate_hz = 49 }, "100 Hz and at 49 Hz" },
		{ { 0 }, { .unix_ns = 9 * S, .wall = true }, "--wall" },
		{ { 0 }, { .unix_ns = 9 * S, .native = true }, "--native" },
		{ { 0 }, { .unix_ns = 9 * S, .compiles = TEXT("*") }, "the same compilations" },
		{ { 0 }, { 0 }, "the same recording" },
		{ { .run = 1, .part = 2 }, { .run = 1, .part = 2, .unix_ns = S }, "the same part" },
		{ { 0 }, { .unix_ns = S }, "pid 101 on web-1 at the same time" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin_input(cases[i].first);
		record_for(2);
		begin_input(cases[i].second);
		record_for(2);
		assert_true(merge_all(0) < 0);
		assert_contains(rig.error.what, cases[i].cause);
		assert_contains(rig.error.what, "1.rbl");
		assert_contains(rig.error.what, "2.rbl");
		assert_true(rig.error.cure[0]);
		assert_int_equal(rig.profile->events, 0);
		reset_inputs(state);
	}
}

static void test_a_cut_input_is_used_and_the_merge_is_incomplete(void **state)
{
	(void)state;
	BEGIN_INPUT(.host = TEXT("a"));
	record_for(2);
	BEGIN_INPUT(.host = TEXT("b"));
	run_for(2, 0);
	add_samples(1, 99, PLACE_JIT, 7);
	assert_int_equal(merge_all(0), 0);
	assert_json("complete", "false");
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_NONE),
			    "[missing from the recording] 7\nwork - /a.rb:1 40\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MERGE_TEST(test_equal_pids_of_two_hosts_stay_apart),
		MERGE_TEST(test_a_process_met_twice_counts_its_counters_once),
		MERGE_TEST(test_coverage_counts_a_process_only_while_it_was_recorded),
		MERGE_TEST(test_nothing_is_exact_in_a_run_with_a_missing_part),
		MERGE_TEST(test_the_timeline_is_level_at_every_phase),
		MERGE_TEST(test_what_would_give_a_wrong_number_is_refused),
		MERGE_TEST(test_a_cut_input_is_used_and_the_merge_is_incomplete),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
