/* The formats that draw stacks: `collapsed` and `flamegraph`. */
#include <errno.h>

#include "report_support.h"

static void test_each_kind_of_frame_has_its_text(void **state)
{
	(void)state;
	begin(false);
	add_samples(add_process("app", NULL),
		    STACK(ruby("<main>", 9), add_frame(FRAME_C_METHOD, "Array#map", NULL, 0),
			  ruby("Cart#total", 0), add_frame(FRAME_UNKNOWN, "unreadable", NULL, 0),
			  add_frame(FRAME_STATE, "gc marking", NULL, 0),
			  add_frame(FRAME_NATIVE, "memcpy", "/lib/libc.so.6", 0),
			  add_frame(FRAME_KERNEL, "do_syscall_64", NULL, 0)),
		    PLACE_KERNEL, 97);
	assert_string_equal(
		REPORT("folded", 0),
		"<main> - /a.rb:9;Array#map [c function] - (unknown);Cart#total - /a.rb;"
		"[unreadable];[gc marking];[memcpy - libc.so.6];[kernel: do_syscall_64] 97\n");
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Lines 1 and 10 matter: one text starts the other, and a digit sorts before a semicolon. */
static char *add_random_stack(unsigned short seed[3])
{
	static const int lines[] = { 0, 1, 10, 2 };
	struct buffer text = { 0 };
	uint64_t frames[5] = { 0 };

	for (long depth = nrand48(seed) % 4, i = 0; i <= depth; i++) {
		const char *label = nrand48(seed) % 2 ? "f" : "é";
		int line = lines[nrand48(seed) % 4];

		frames[i] = ruby(label, line);
		buffer__printf(&text, "%s%s - /a.rb%s%.0d", i ? ";" : "", label, line ? ":" : "",
			       line);
	}
	add_samples(1, add_stack(frames), (enum place)(nrand48(seed) % PLACE_COUNT), 1);
	return buffer__take(&text);
}

static void test_random_stacks_come_out_sorted_with_equal_texts_merged(void **state)
{
	__cleanup(buffer__free) struct buffer expected = { 0 };
	unsigned short seed[3] = { 4, 5, 6 };
	char *texts[2000];
	int run = 0;

	(void)state;
	begin(false);
	add_process("app", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i] = add_random_stack(seed);
	qsort(texts, ARRAY_SIZE(texts), sizeof(*texts), by_text);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		run++;
		if (i + 1 == ARRAY_SIZE(texts) || strcmp(texts[i], texts[i + 1]) != 0) {
			buffer__printf(&expected, "%s %d\n", texts[i], run);
			run = 0;
		}
		free(texts[i]);
	}
	assert_string_equal(REPORT("collapsed", 0), expected.bytes);
}

static void test_processes_are_roots_only_when_several_have_stacks(void **state)
{
	uint64_t stack;

	(void)state;
	begin(false);
	stack = STACK(ruby("f", 1));
	add_samples(add_process("puma", "web"), stack, PLACE_JIT, 2);
	add_process("cron", NULL);
	assert_string_equal(REPORT("collapsed", 0), "f - /a.rb:1 2\n");
	add_samples(2, stack, PLACE_JIT, 3);
	assert_string_equal(REPORT("collapsed", 0),
			    "[cron (pid 102)];f - /a.rb:1 3\n"
			    "[puma (pid 101, container web)];f - /a.rb:1 2\n");
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_NONE), "f - /a.rb:1 5\n");
}

static void test_containers_and_threads_can_be_roots(void **state)
{
	uint64_t stack;

	(void)state;
	begin(false);
	stack = STACK(ruby("f", 1));
	add_samples(add_process("a", "web"), stack, PLACE_JIT, 1);
	add_samples(add_process("b", "web"), stack, PLACE_JIT, 2);
	EMIT(thread, .id = 9, .process = add_process("c", NULL), .ractor = TEXT("#2"),
	     .fiber = true);
	add_samples(9, stack, PLACE_JIT, 4);
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_CONTAINER),
			    "[container web (0123456789ab)];f - /a.rb:1 3\n[host];f - /a.rb:1 4\n");
	assert_string_equal(REPORT("collapsed", .group_by = LABEL_THREAD),
			    "[thread (Ractor #2, fiber, pid 103)];f - /a.rb:1 4\n"
			    "[thread main (tid 101, pid 101)];f - /a.rb:1 1\n"
			    "[thread main (tid 102, pid 102)];f - /a.rb:1 2\n");
}

static void test_waits_too_short_for_a_sample_still_add_up(void **state)
{
	uint64_t waiting;

	(void)state;
	begin(true);
	add_samples(add_process("app", NULL), STACK(ruby("z", 1)), PLACE_JIT, 5);
	waiting = add_frame(FRAME_STATE, "off-cpu", NULL, 0);
	for (int line = 1; line <= 5; line++)
		EMIT(waits, .thread = 1, .stack = STACK(ruby("f", line), waiting),
		     .ns = 4 * NS_PER_MS);
	assert_string_equal(REPORT("collapsed", 0),
			    "f - /a.rb:2;[off-cpu] 1\nf - /a.rb:4;[off-cpu] 1\nz - /a.rb:1 5\n");
	assert_string_equal(REPORT("collapsed", .source = MEASURE_CPU), "z - /a.rb:1 5\n");
	assert_contains(REPORT("flamegraph", 0),
			"<title>all\n7 samples, 100.00%\nJIT code 71.4%, waiting 28.6%<");
}

static void test_exit_stacks_end_in_the_instruction_and_hold_only_side_exits(void **state)
{
	uint64_t stack;

	(void)state;
	begin(false);
	stack = STACK(ruby("f", 1), ruby("g", 2));
	EMIT(exit_counting, .process = add_process("app", NULL), .counting = true);
	add_exits(1, stack, "opt_plus", 7);
	add_exits(1, stack, NULL, 1);
	EMIT(exits, .thread = 1, .stack = stack, .kind = EXIT_KIND_STUB, .count = 50);
	assert_string_equal(REPORT("collapsed", .source = MEASURE_SIDE_EXITS),
			    "f - /a.rb:1;g - /a.rb:2;[opt_plus] 7\nf - /a.rb:1;g - "
			    "/a.rb:2;[unknown instruction] 1\n");
	assert_contains(REPORT("flamegraph", .source = MEASURE_SIDE_EXITS),
			"<title>[opt_plus]\n7 side exits, 87.50%");
}

static void test_a_source_that_was_not_recorded_is_an_error(void **state)
{
	(void)state;
	begin(false);
	EMIT(exit_counting, .process = add_process("app", NULL), .reason = TEXT("no probe site"));
	assert_string_equal(REPORT("flamegraph", .source = MEASURE_WALL), "");
	assert_int_equal(rig.result, -ENODATA);
	assert_contains(rig.error.cure, "--wall");
	assert_string_equal(REPORT("flamegraph", .source = MEASURE_SIDE_EXITS), "");
	assert_int_equal(rig.result, -ENODATA);
	assert_contains(rig.error.what, "no probe site");
	assert_contains(REPORT("flamegraph", 0), "No samples");
}

static void add_three_stacks(void)
{
	uint64_t main;

	begin(false);
	main = ruby("<main>", 1);
	add_process("app", NULL);
	add_samples(1, STACK(main, ruby("Shop::Cart#total", 4)), PLACE_JIT, 50);
	add_samples(1, STACK(main, ruby("Shop::Cart#total", 4)), PLACE_NATIVE, 25);
	add_samples(1, STACK(main, ruby("Shop::Orders::Repository#sum", 8)), PLACE_INTERPRETER, 10);
	add_samples(1, STACK(main), PLACE_GC, 15);
}

static void test_a_box_has_its_place_width_colour_and_tooltip(void **state)
{
	(void)state;
	add_three_stacks();
	finish();
	assert_contains(REPORT("flamegraph", 0),
			"<g class=\"jit\" data-box=\"2 0 75 3\"><title>Shop::Cart#total - /a.rb:4\n"
			"75 samples, 75.00%, 75 of them here\nJIT code 66.7%, native 33.3%</title>"
			"<rect x=\"10.00\" y=\"34\" width=\"884.00\"");
	assert_contains(rig.output, "<g class=\"interpreter\" data-box=\"2 75 10 ");
	assert_contains(rig.output, "\">Shop::Cart#total - a.rb:4</text>");
	assert_contains(rig.output, "\">Repository#sum</text>");
	assert_lacks(rig.output, "class=\"caveat\"");
}

static void test_narrow_frames_are_left_out_but_still_counted(void **state)
{
	(void)state;
	add_three_stacks();
	assert_lacks(REPORT("flamegraph", .flame_min_width = 11), "Repository");
	assert_contains(rig.output, "100 samples, 100.00%, 15 of them here");
	assert_contains(rig.output, "data-left-out=\"1\"");
}

static void test_the_flamegraph_says_what_was_lost(void **state)
{
	(void)state;
	add_three_stacks();
	EMIT(lost, .what = LOSS_SAMPLES, .count = 1200);
	assert_contains(REPORT("flamegraph", 0), ">1,200 samples were lost.<");
	assert_contains(rig.output, ">The recording is incomplete");
}

static void test_formats_are_found_by_extension(void **state)
{
	(void)state;
	assert_string_equal(report_format__by_path("out/web.SVG")->name, "flamegraph");
	assert_string_equal(report_format__by_path("a.b.yaml")->name, "stats");
	assert_string_equal(report_format__by_path("a.json")->name, "json");
	assert_string_equal(report_format__by_path("a.speedscope.json")->name, "speedscope");
	assert_string_equal(report_format__by_path("out/speedscope.json")->name, "speedscope");
	assert_string_equal(report_format__by_path("a.pb.gz")->name, "pprof");
	assert_string_equal(report_format__by_path("a.pprof")->name, "pprof");
	assert_string_equal(report_format__by_path("out/callgrind.out.12")->name, "callgrind");
	assert_string_equal(report_format__by_path("callgrind.out")->name, "callgrind");
	assert_string_equal(report_format__by_path("callgrind.out.d/a.txt")->name, "summary");
	assert_string_equal(report_format__by_path("callgrind.outline.txt")->name, "summary");
	assert_ptr_equal(report_format__by_path("a.summary_by_line.txt"),
			 report_format__by_name("summary_by_line"));
	assert_string_equal(report_format__by_name("summary_by_line")->name, "summary-by-line");
	assert_null(report_format__by_path("a.tar.gz"));
	assert_null(report_format__by_path("json"));
	assert_null(report_format__by_path("a.svg/web"));
	assert_null(report_format__by_name("svg"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_each_kind_of_frame_has_its_text),
		REPORT_TEST(test_random_stacks_come_out_sorted_with_equal_texts_merged),
		REPORT_TEST(test_processes_are_roots_only_when_several_have_stacks),
		REPORT_TEST(test_containers_and_threads_can_be_roots),
		REPORT_TEST(test_waits_too_short_for_a_sample_still_add_up),
		REPORT_TEST(test_exit_stacks_end_in_the_instruction_and_hold_only_side_exits),
		REPORT_TEST(test_a_source_that_was_not_recorded_is_an_error),
		REPORT_TEST(test_a_box_has_its_place_width_colour_and_tooltip),
		REPORT_TEST(test_narrow_frames_are_left_out_but_still_counted),
		REPORT_TEST(test_the_flamegraph_says_what_was_lost),
		REPORT_TEST(test_formats_are_found_by_extension),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
