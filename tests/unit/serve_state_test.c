/* What serve keeps of a run: its metrics, its last minutes, and what waits for the server. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "profile/selection.h"
#include "serve/event_pipe.h"
#include "serve/metrics/collector.h"
#include "serve/metrics/registry.h"
#include "serve/recent_parts.h"

#define EMIT(...) listeners__emit(&to, EVENT(__VA_ARGS__))
#define WEB "{container=\"web\",namespace=\"shop\",pod=\"web-1\""

static struct listeners to;
static struct collector *collector;
static struct buffer text;
static bool is_admitted;

static int set_up(void **state)
{
	(void)state;
	collector = collector__new();
	is_admitted = true;
	to = (struct listeners){ 0 };
	listeners__add(&to, collector__listener(collector));
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	collector__free(collector);
	buffer__free(&text);
	return 0;
}

static size_t lines_with(const char *wanted)
{
	size_t count = 0;

	buffer__truncate(&text, 0);
	collector__write(collector, (struct server_cost){ 0 }, is_admitted, &text);
	for (const char *at = text.bytes; (at = strstr(at, wanted)); at++)
		count++;
	return count;
}

static void begin_part(void)
{
	EMIT(start, .rate_hz = 20);
	EMIT(string, 1, text__of("compiled_iseq_count"));
}

static void add_process(uint64_t id, uint64_t parent, bool from_birth, const char *container)
{
	EMIT(process, .id = id, .parent = parent, .from_birth = from_birth,
	     .container_name = text__of(container), .pod = text__of("shop/web-1"));
	EMIT(jit, .process = id, .name = text__of("yjit"));
	EMIT(thread, .id = id, .process = id);
}

static void read_count(uint64_t process, uint64_t value)
{
	EMIT(stats_reading, .process = process);
	EMIT(stat, .process = process, .name = 1, .value = value);
}

static void a_counter_has_only_what_was_gained_while_traced(void **state)
{
	(void)state;
	begin_part();
	add_process(1, 0, false, "web"); /* it was running: +5 */
	read_count(1, 1000);
	read_count(1, 1005);
	add_process(2, 1, true, "web"); /* a fork: +20 */
	read_count(2, 1005);
	read_count(2, 1025);
	add_process(3, 0, true, "web"); /* new: +300 */
	read_count(3, 300);
	EMIT(process_end, .process = 3);
	begin_part();
	add_process(1, 0, false, "web"); /* carried over, and then reset: +4000 */
	read_count(1, 1005);
	read_count(1, 0);
	read_count(1, 4000);
	assert_int_equal(lines_with("compiled_iseqs_total" WEB ",jit=\"yjit\"} 4325\n"), 1);
	assert_int_equal(lines_with("rbloupe_processes" WEB ",jit=\"yjit\"} 1\n"), 1);
	assert_int_equal(lines_with("compiled_blocks"), 0);
}

static void a_reset_also_counts_for_counters_that_have_caught_up(void **state)
{
	static const uint64_t values[][3] = { { 10, 500, 4 }, { 12, 30, 6 } };

	(void)state;
	begin_part();
	EMIT(string, 2, text__of("compiled_block_count"));
	EMIT(string, 3, text__of("invalidation_count"));
	add_process(1, 0, true, "web");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		read_count(1, values[i][0]);
		EMIT(stat, .process = 1, .name = 2, .value = values[i][1]);
		EMIT(stat, .process = 1, .name = 3, .value = values[i][2]);
	}
	assert_int_equal(lines_with("compiled_iseqs_total" WEB ",jit=\"yjit\"} 22\n"), 1);
	assert_int_equal(lines_with("compiled_blocks_total" WEB ",jit=\"yjit\"} 530\n"), 1);
	assert_int_equal(lines_with("invalidated_blocks_total" WEB ",jit=\"yjit\"} 10\n"), 1);
}

static void a_gc_that_cannot_be_seen_has_no_series(void **state)
{
	(void)state;
	begin_part();
	EMIT(process, .id = 1, .hides_gc = true, .has_cpu_time = true);
	EMIT(thread, .id = 1, .process = 1);
	EMIT(samples, .thread = 1, .place = PLACE_NATIVE, .count = 20);
	EMIT(cpu_time, .process = 1, .ns = NS_PER_S);
	assert_int_equal(lines_with("tier=\"native\"} 1\n"), 1);
	assert_int_equal(lines_with("tier=\"gc\""), 0);
}

static void a_fork_whose_parent_is_not_named_counts_only_its_own(void **state)
{
	(void)state;
	begin_part();
	add_process(1, 0, true, "web");
	EMIT(stats_reading, .process = 1, .at_fork = true);
	EMIT(stat, .process = 1, .name = 1, .value = 200);
	read_count(1, 203);
	assert_int_equal(lines_with("compiled_iseqs_total" WEB ",jit=\"yjit\"} 3\n"), 1);
}

static void what_is_gained_between_two_parts_is_counted(void **state)
{
	(void)state;
	for (uint64_t part = 0; part < 3; part++) {
		begin_part();
		EMIT(process, .id = 1, .key = 77);
		EMIT(jit, .process = 1, .name = text__of("yjit"));
		read_count(1, 1000 + 100 * part);
		read_count(1, 1005 + 100 * part);
	}
	assert_int_equal(lines_with("pod=\"\",jit=\"yjit\"} 205\n"), 1);
}

static void a_process_born_as_a_part_ends_counts_from_zero(void **state)
{
	(void)state;
	begin_part();
	EMIT(process, .id = 1, .key = 77, .from_birth = true);
	begin_part();
	EMIT(process, .id = 1, .key = 77);
	EMIT(jit, .process = 1, .name = text__of("yjit"));
	read_count(1, 40);
	assert_int_equal(lines_with("pod=\"\",jit=\"yjit\"} 40\n"), 1);
}

static void only_processes_that_ran_in_a_range_are_in_it(void **state)
{
	struct selection selection = { .rules = { .from_ns = NS_PER_S, .to_ns = 2 * NS_PER_S } };

	(void)state;
	listeners__add(&to, selection__surveyor(&selection));
	begin_part();
	add_process(4, 0, false, "web");
	for (uint64_t second = 1; second <= 3; second++) {
		EMIT(clock, second * NS_PER_S);
		add_process(second, 0, true, "web");
		EMIT(process_end, .process = second);
	}
	assert_int_equal(selection.survey.processes, 4);
	assert_int_equal(selection.survey.processes_in_range, 2);
	selection__free(&selection);
}

static void a_name_stays_inside_its_label(void **state)
{
	(void)state;
	begin_part();
	add_process(1, 0, false, "a\"} 1\nx{\\\xff");
	assert_int_equal(lines_with("\nx"), 0);
	assert_int_equal(lines_with("rbloupe_processes{container=\"a\\\"} 1\\\\nx{\\\\\\\\xFF\","),
			 1);
}

static void cpu_time_is_the_kernels_and_is_shared_out_as_the_samples_fell(void **state)
{
	(void)state;
	begin_part();
	add_process(1, 0, false, "web");
	EMIT(cpu_time, .process = 1, .ns = NS_PER_S);
	EMIT(samples, .thread = 1, .place = PLACE_GC, .count = 1);
	EMIT(samples, .thread = 1, .place = PLACE_JIT, .count = 3);
	EMIT(cpu_time, .process = 1, .ns = 10 * NS_PER_S, .tracer_samples = 1);
	EMIT(cpu_time, .process = 1, .ns = 4 * NS_PER_S);
	assert_int_equal(lines_with("tier=\"unknown\"} 1\n"), 1);
	assert_int_equal(lines_with("tier=\"gc\"} 3\n"), 1);
	assert_int_equal(lines_with("tier=\"jit\"} 9\n"), 1);
}

static void series_are_bounded_lose_no_count_and_expire(void **state)
{
	const uint64_t many = MAX_SERIES_GROUPS + 40;

	(void)state;
	begin_part();
	for (uint64_t id = 1; id <= many; id++) {
		__cleanup(cleanup_free) char *name = xasprintf("name%d", (int)id);

		add_process(id, 0, false, name);
		EMIT(samples, .thread = id, .place = PLACE_GC, .count = 10);
		EMIT(cpu_time, .process = id, .ns = NS_PER_S / 2);
		EMIT(string, id + 1, text__of(name));
		EMIT(exits, .thread = 1, .insn = id + 1, .count = 1);
	}
	assert_int_equal(lines_with("\nrbloupe_samples_total"), MAX_SERIES_GROUPS + 1);
	assert_int_equal(lines_with("\"(other)\",namespace=\"\",pod=\"\",tier=\"gc\"} 20\n"), 1);
	assert_int_equal(lines_with("\nrbloupe_side_exits_seen_total"), MAX_LABEL_VALUES + 1);
	assert_int_equal(lines_with("insn=\"(other)\"} 242\n"), 1);
	for (int minute = 0; minute < 4; minute++) {
		assert_int_equal(lines_with("name2\",namespace=\"shop\",pod=\"web-1\",tier"),
				 PLACE_COUNT);
		begin_part();
		add_process(1, 0, false, "name1");
		EMIT(clock, 60 * NS_PER_S);
	}
	assert_int_equal(lines_with("\nrbloupe_samples_total"), 1);
	assert_int_equal(lines_with("tier=\"gc\"} 0.5\n"), 1);
}

#define BARE "{container=\"\",namespace=\"\",pod=\"\",endpoint="

static void add_endpoint(uint64_t thread, uint64_t process, const char *name)
{
	EMIT(thread, .id = thread, .process = process, .endpoint = text__of(name));
}

static void endpoints_share_the_kernels_time_across_parts_and_are_kept_from_strangers(void **state)
{
	(void)state;
	for (uint64_t part = 0; part < 2; part++) {
		begin_part();
		EMIT(process, .id = 1, .key = 77, .has_endpoints = true);
		add_endpoint(1 + part, 1, "Shop#\"show");
		add_endpoint(2 - part, 1, "");
		EMIT(samples, .thread = 1 + part, .place = PLACE_JIT, .count = 2);
		EMIT(samples, .thread = 1 + part, .place = PLACE_GC, .count = 1);
		EMIT(samples, .thread = 2 - part, .place = PLACE_JIT, .count = 1);
		EMIT(exits, .thread = 1 + part, .count = 5);
		EMIT(exits, .thread = 1 + part, .kind = EXIT_KIND_STUB, .count = 99);
		EMIT(cpu_time, .process = 1, .ns = 5 * NS_PER_S, .tracer_samples = 1);
		/* This has no sample, and waits for the next. */
		EMIT(cpu_time, .process = 1, .ns = 8 * NS_PER_S);
	}
	EMIT(process_end, .process = 1);
	assert_int_equal(lines_with("cpu_seconds_total" BARE "\"Shop#\\\"show\"} 12\n"), 1);
	assert_int_equal(lines_with("cpu_seconds_total" BARE "\"(none)\"} 4\n"), 1);
	assert_int_equal(lines_with("cpu_seconds_total" BARE "\"(unknown)\"} 8\n"), 1);
	assert_int_equal(lines_with("gc_seconds_total" BARE "\"Shop#\\\"show\"} 4\n"), 1);
	assert_int_equal(lines_with("seen_total" BARE "\"Shop#\\\"show\"} 10\n"), 1);
	is_admitted = false;
	assert_int_equal(lines_with("endpoint") + lines_with("Shop"), 0);
}

static void what_cannot_be_told_of_endpoints_has_no_series(void **state)
{
	(void)state;
	begin_part();
	add_process(1, 0, false, "old");
	EMIT(process, .id = 2, .has_endpoints = true, .hides_gc = true);
	add_endpoint(2, 2, "Shop#show");
	for (uint64_t id = 1; id <= 2; id++) {
		EMIT(samples, .thread = id, .place = PLACE_NATIVE, .count = 2);
		EMIT(cpu_time, .process = id, .ns = NS_PER_S);
	}
	assert_int_equal(lines_with("\nrbloupe_endpoint_"), 1);
	assert_int_equal(lines_with("cpu_seconds_total" BARE "\"Shop#show\"} 1\n"), 1);
}

/* Gives a second of CPU time to each of these endpoints of a new process. */
static void run_endpoints(uint64_t process, uint64_t first, uint64_t count)
{
	__cleanup(cleanup_free) char *container = xasprintf("c%d", (int)process);

	EMIT(process, .id = process, .has_endpoints = true, .container_name = text__of(container));
	for (uint64_t i = first; i < first + count; i++) {
		__cleanup(cleanup_free) char *name = xasprintf("Job%d", (int)i);

		add_endpoint(1000 * process + i, process, name);
		EMIT(samples, .thread = 1000 * process + i, .place = PLACE_JIT, .count = 1);
	}
	EMIT(cpu_time, .process = process, .ns = count * NS_PER_S);
}

static void endpoints_are_bounded_and_idle_ones_give_way(void **state)
{
	const uint64_t full = MAX_HOST_ENDPOINTS / MAX_GROUP_ENDPOINTS;

	(void)state;
	begin_part();
	for (uint64_t id = 1; id <= full + 1; id++)
		run_endpoints(id, 0, MAX_GROUP_ENDPOINTS + 7);
	assert_int_equal(lines_with("\nrbloupe_endpoint_cpu"), MAX_HOST_ENDPOINTS + full + 1);
	assert_int_equal(lines_with("endpoint=\"(other)\"} 7\n"), full);
	assert_int_equal(lines_with("endpoint=\"(other)\"} 107\n"), 1);
	for (int minute = 0; minute < 12; minute++) {
		begin_part();
		run_endpoints(1, 0, 1);
		EMIT(clock, 60 * NS_PER_S);
	}
	begin_part();
	run_endpoints(1, 500, 1);
	assert_int_equal(lines_with("\nrbloupe_endpoint_cpu"), 3);
	assert_int_equal(lines_with("endpoint=\"Job0\"} 13\n"), 1);
	assert_int_equal(lines_with("endpoint=\"Job500\"} 1\n"), 1);
	assert_int_equal(lines_with("endpoint=\"(other)\"} 7\n"), 1);
}

static void play_part(size_t bytes)
{
	__cleanup(cleanup_free) char *filler = xcalloc(bytes + 1, 1);

	EMIT(start, .rate_hz = 20);
	EMIT(string, 1, { filler, bytes });
	EMIT(clock, 10 * NS_PER_S);
	EMIT(end, 0);
}

static void the_recent_parts_keep_to_their_time_and_size(void **state)
{
	__cleanup(recent_parts__free) struct recent_parts recent = { .keep_ns = 25 * NS_PER_S,
								     .most_bytes = 1000 };

	(void)state;
	listeners__add(&to, recent_parts__listener(&recent));
	for (int i = 0; i < 10; i++)
		play_part(10);
	assert_int_equal(recent.parts[0].from_ns, 60 * NS_PER_S);
	for (int i = 0; i < 3; i++)
		play_part(600);
	assert_int_equal(recent.count, 2);
	assert_int_equal(recent.now_ns, 130 * NS_PER_S);
}

static void a_feed_that_is_not_read_drops_the_rest_of_a_part_and_recovers(void **state)
{
	__cleanup(recent_parts__free) struct recent_parts recent = { .keep_ns = UINT64_MAX,
								     .most_bytes = SIZE_MAX };
	__cleanup(event_pipe__close) struct event_pipe pipe = { .most = 100000 };
	struct listeners server = to;
	struct event_pipe_reader reader = { 0 };
	int ends[2];

	(void)state;
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	pipe.fd = ends[1];
	listeners__add(&server, recent_parts__listener(&recent));
	to = (struct listeners){ 0 };
	listeners__add(&to, event_pipe__listener(&pipe));
	for (int i = 0; i < 20; i++) {
		play_part(i < 10 ? 50000 : 10);
		assert_true(event_pipe__send(&pipe, 0));
		assert_in_range(pipe.unsent.length - pipe.sent, 0, 160000);
		for (int turn = 0; i >= 9 && turn < 5; turn++)
			assert_true(event_pipe_reader__read(&reader, ends[0], &server) &&
				    event_pipe__send(&pipe, 0));
	}
	assert_int_equal(pipe.dropped_parts, 7);
	assert_int_equal(lines_with("where=\"server\"} 7\n"), 1);
	assert_int_equal(recent.now_ns, 130 * NS_PER_S);
	buffer__free(&reader.pending);
	close(ends[0]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_counter_has_only_what_was_gained_while_traced),
		TEST(a_reset_also_counts_for_counters_that_have_caught_up),
		TEST(a_gc_that_cannot_be_seen_has_no_series),
		TEST(a_fork_whose_parent_is_not_named_counts_only_its_own),
		TEST(what_is_gained_between_two_parts_is_counted),
		TEST(a_process_born_as_a_part_ends_counts_from_zero),
		TEST(only_processes_that_ran_in_a_range_are_in_it),
		TEST(a_name_stays_inside_its_label),
		TEST(cpu_time_is_the_kernels_and_is_shared_out_as_the_samples_fell),
		TEST(series_are_bounded_lose_no_count_and_expire),
		TEST(endpoints_share_the_kernels_time_across_parts_and_are_kept_from_strangers),
		TEST(what_cannot_be_told_of_endpoints_has_no_series),
		TEST(endpoints_are_bounded_and_idle_ones_give_way),
		TEST(the_recent_parts_keep_to_their_time_and_size),
		TEST(a_feed_that_is_not_read_drops_the_rest_of_a_part_and_recovers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
