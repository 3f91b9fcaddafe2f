/* Processes and their time, as `summary`, `json` and `ps` give them. */
#include "report/text/ps.h"
#include "report_support.h"
#include "util/text.h"

static void add_recursion(void)
{
	uint64_t main, native;

	begin(false);
	add_process("puma", "web");
	main = ruby("<main>", 1);
	native = add_frame(FRAME_NATIVE, "vm_exec_core", "/libruby.so", 0);
	add_samples(1, STACK(main, ruby("fib", 2), ruby("fib", 3), ruby("fib", 0)), PLACE_JIT, 60);
	add_samples(1, STACK(main, ruby("fib", 2), ruby("slow", 7), native), PLACE_INTERPRETER, 30);
	add_samples(1, STACK(main, add_frame(FRAME_UNKNOWN, "unreadable", NULL, 0)), PLACE_GC, 10);
}

static void test_the_summary_counts_a_recursive_method_once(void **state)
{
	(void)state;
	add_recursion();
	finish();
	assert_contains(
		REPORT("summary", 0),
		"100 samples of every Ruby on web-1, 10.0 s at 100 Hz from "
		"2026-12-25T10:00:00Z\n\nProcesses\n"
		"  PID  CONTAINER  RUBY        SAMPLES JIT INTERP NATIVE  GC COMP KERN  TITLE\n"
		"  101  web        3.4.8 yjit      100 60%    30%     0% 10%   0%   0%  puma\n");
	assert_contains(rig.output, "LOCATION\n  60.0%  90.0%  fib  ");
	assert_contains(rig.output, "LOCATION\n   0.0%  100.0%  <main>  ");
	assert_contains(rig.output,
			"Notes\n  10 samples have a cut or unreadable stack (10.0%).\n");
}

static void test_interpreted_time_goes_to_the_ruby_method_under_a_native_leaf(void **state)
{
	(void)state;
	add_recursion();
	assert_contains(
		REPORT("exits", 0),
		"  SAMPLES  OF ALL  METHOD  LOCATION\n       30   30.0%  slow    /a.rb:1\n\n");
}

static void test_json_has_time_in_percent_and_null_for_what_is_unknown(void **state)
{
	(void)state;
	add_recursion();
	EMIT(jit, .process = add_process("idle", NULL), .built_in = true);
	assert_json("tracer", "null");
	assert_json("complete", "false");
	finish();
	assert_json("complete", "true");
	assert_json("duration_s", "10.0");
	assert_json(
		"tracer",
		"{'user_cpu_s':0.02,'bpf_cpu_s':null,'trap_cpu_s':null,'max_rss_bytes':9000000}");
	assert_json("processes.0.container", "{'id':'0123456789abcdef','name':'web'}");
	assert_json("processes.0.time", "{'jit':60.0,'interpreter':30.0,'native':0.0,'gc':10.0,'"
					"jit_compile':0.0,'kernel':0.0}");
	assert_json("processes.1.time", "null");
	assert_json("processes.1.jit", "null");
	assert_json("processes.1.container", "null");
	assert_json("processes.1.stats", "null");
}

static void test_the_summary_says_when_there_is_nothing(void **state)
{
	(void)state;
	begin(false);
	assert_contains(REPORT("summary", 0), "No Ruby process was traced.");
	add_process("idle", NULL);
	assert_contains(REPORT("summary", 0), "No samples");
	assert_lacks(rig.output, "%");
}

static void test_the_summary_of_300_workers_is_short_and_narrow(void **state)
{
	__cleanup(cleanup_free) char *name = xasprintf("%0300d日本語", 1);
	uint64_t stack;
	size_t lines = 0;

	(void)state;
	begin(false);
	stack = STACK(add_frame(FRAME_RUBY, name, name, 1));
	for (uint64_t i = 1; i <= 300; i++) {
		add_samples(add_process(name, name), stack, PLACE_JIT, i);
		add_exits(i, stack, name, i);
		EMIT(notice, .process = i, .message = TEXT("its counters cannot be read"));
	}
	assert_contains(REPORT("summary", 0), "  42,195 100%");
	assert_contains(rig.output, "(290 more processes)");
	assert_contains(rig.output, "pid 101 and 299 others: its counters cannot be read");
	for (char *rest = rig.output, *line; (line = strsep(&rest, "\n")); lines++)
		assert_in_range(text__columns(line), 0, 110);
	assert_in_range(lines, 20, 48);
}

static void test_a_share_is_never_rounded_to_nothing_or_all(void **state)
{
	(void)state;
	assert_string_equal(words__percent(1, 100000, 1).text, "<0.1%");
	assert_string_equal(words__percent(99999, 100000, 1).text, ">99.9%");
	assert_string_equal(words__percent(0, 0, 1).text, "n/a");
}

static const char *print(void (*write)(const struct profile *, FILE *))
{
	FILE *out = open_output();

	write(rig.profile, out);
	fclose(out);
	return rig.output;
}

static void test_ps_needs_only_process_events(void **state)
{
	(void)state;
	begin_empty();
	assert_string_equal(print(ps__write_json), "[]\n");
	add_process("puma\x1b", "web");
	EMIT(process, .id = 2, .pid = 7, .ruby = TEXT("2.7.2"));
	EMIT(jit, .process = 2);
	assert_string_equal(print(ps__write), "PID  RUBY   JIT   CONTAINER  TITLE\n"
					      "  7  2.7.2  none  -\n"
					      "101  3.4.8  yjit  web        puma\\x1B\n");
	assert_contains(
		print(ps__write_json),
		"[\n  {\n    \"pid\": 7,\n    \"ns_pid\": null,\n    \"title\": null,\n"
		"    \"ruby\": \"2.7.2\",\n    \"jit\": null,\n    \"container\": null\n  },\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_the_summary_counts_a_recursive_method_once),
		REPORT_TEST(test_interpreted_time_goes_to_the_ruby_method_under_a_native_leaf),
		REPORT_TEST(test_json_has_time_in_percent_and_null_for_what_is_unknown),
		REPORT_TEST(test_the_summary_says_when_there_is_nothing),
		REPORT_TEST(test_the_summary_of_300_workers_is_short_and_narrow),
		REPORT_TEST(test_a_share_is_never_rounded_to_nothing_or_all),
		REPORT_TEST(test_ps_needs_only_process_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
