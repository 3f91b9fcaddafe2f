/* What reports say after a reset_stats!, of a GC that cannot be seen, and of a cut run. */
#include "analysis/caveats.h"
#include "analysis/jit/jit_stats.h"
#include "analysis/place_share.h"
#include "profile/jit_counters.h"

#include <signal.h>

#include "report_support.h"

#define CHANGE "processes.0.stats_change"

static void read_counters(uint64_t process, uint64_t iseqs, uint64_t exits, uint64_t code)
{
	EMIT(stats_reading, .process = process);
	add_stat(process, "compiled_iseq_count", iseqs);
	add_stat(process, "exit_opt_plus", exits);
	add_stat(process, "inline_code_size", code);
}

static void a_reset_leaves_a_lower_bound_of_what_it_cleared(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	read_counters(1, 2, 100, 1000);
	read_counters(1, 5, 40100, 1500);
	read_counters(1, 7, 1000, 1800); /* the first has overtaken its old value */
	read_counters(1, 1, 30, 1900);
	finish();
	assert_json(CHANGE,
		    "{'compiled_iseq_count':null,'exit_opt_plus':null,'inline_code_size':900}");
	assert_json(CHANGE "_at_least", "{'compiled_iseq_count':11,'exit_opt_plus':41030}");
	assert_json(CHANGE "_reason", "'" RESET_REASON "'");
	assert_contains(REPORT("stats", 0), "{value: 30, change: null, change_at_least: 41030}");
	assert_contains(REPORT("exits", 0), "at least +11 in the recording");
	assert_contains(rig.output, "Counters run from the program's last reset_stats!");
}

static void code_that_is_freed_is_no_reset(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	read_counters(1, 2, 100, 1000);
	read_counters(1, 5, 100, 400);
	finish();
	assert_json(CHANGE, "{'compiled_iseq_count':3,'exit_opt_plus':0,'inline_code_size':-600}");
	assert_json(CHANGE "_reason", "absent");
}

static void a_fork_that_resets_has_nothing_inherited_to_take_off(void **state)
{
	__cleanup(process_list__free) struct process_list all = { 0 };
	__cleanup(jit_stats__free) struct jit_stats stats = { 0 };

	(void)state;
	begin(false);
	add_described((struct event_process){ .from_birth = true }, "master");
	read_counters(1, 50, 900, 1000);
	add_described((struct event_process){ .parent = 1, .from_birth = true }, "worker");
	EMIT(stats_reading, .process = 2, .at_fork = true);
	add_stat(2, "exit_opt_plus", 900);
	read_counters(2, 1, 70, 1000);
	finish();
	all = profile__processes(rig.profile);
	stats = jit_stats__of(rig.profile, &all);
	assert_int_equal(jit_stats__find(&stats, "exit_opt_plus")->value, 970);
	assert_false(jit_stats__find(&stats, "exit_opt_plus")->has_change);
}

static void a_gc_that_cannot_be_seen_has_no_share(void **state)
{
	(void)state;
	begin(false);
	add_described((struct event_process){ .hides_gc = true }, "puma");
	add_samples(1, STACK(ruby("a", 1)), PLACE_NATIVE, 200);
	finish();
	assert_json("processes.0.time.gc", "null");
	assert_contains(REPORT("summary", 0), "100% n/a");
	assert_contains(rig.output, "GC time is n/a: the Ruby has a modular or unknown GC");
	assert_contains(REPORT("flamegraph", 0), "GC n/a");
	assert_contains(REPORT("html", 0), "\"unknownShares\":[3]");
	assert_contains(REPORT("html", 0), "\"inGc\":\"n/a\"");
	assert_true(place_share__of(&rig.profile->processes[1], PLACE_GC) < 0);
}

static bool is_whole_run(uint64_t limit_s, uint64_t status)
{
	const struct process *process;

	begin_empty();
	EMIT(start, .limit_ns = limit_s * NS_PER_S);
	EMIT(process_end,
	     .process = add_described((struct event_process){ .from_birth = true }, "rake"));
	EMIT(command_failed, .status = status);
	finish();
	process = &rig.profile->processes[1];
	return caveats__is_whole_run(rig.profile, ALONE(process));
}

static void a_run_that_its_limit_or_a_signal_stopped_is_not_whole(void **state)
{
	(void)state;
	assert_true(is_whole_run(0, 1));
	assert_true(is_whole_run(60, 0));
	assert_false(is_whole_run(10, 0));
	assert_false(is_whole_run(0, 128 + SIGTERM));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(a_reset_leaves_a_lower_bound_of_what_it_cleared),
		REPORT_TEST(code_that_is_freed_is_no_reset),
		REPORT_TEST(a_fork_that_resets_has_nothing_inherited_to_take_off),
		REPORT_TEST(a_gc_that_cannot_be_seen_has_no_share),
		REPORT_TEST(a_run_that_its_limit_or_a_signal_stopped_is_not_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
