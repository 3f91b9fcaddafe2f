/* What reports conclude: the verdict on the JIT, and what they rank and open with. */
#include "report_support.h"

#define VERDICT "jit_verdict.verdict"

static void add_time(uint64_t process, uint64_t compiled, uint64_t interpreted, uint64_t native)
{
	uint64_t stack = STACK(ruby("work", 2));

	add_samples(process, stack, PLACE_JIT, compiled);
	add_samples(process, stack, PLACE_INTERPRETER, interpreted);
	add_samples(process, stack, PLACE_NATIVE, native);
}

static uint64_t add_without_jit(const char *title, bool built_in)
{
	uint64_t process = add_process(title, NULL);

	EMIT(jit, .process = process, .built_in = built_in);
	return process;
}

static uint64_t in_gem(const char *label, const char *gem)
{
	__cleanup(cleanup_free) char *path = xasprintf("/gems/%s-1.0/lib/a.rb", gem);

	return add_frame(FRAME_RUBY, label, path, 3);
}

static void test_the_verdict_is_as_firm_as_the_samples_allow(void **state)
{
	static const struct {
		uint64_t compiled, interpreted, native;
		const char *verdict;
	} cases[] = {
		{ 95, 5, 5000, "'yes'" },
		{ 60, 40, 100, "'partly'" },
		{ 1, 99, 100, "'no'" },
		{ 19, 0, 100, "'yes'" },
		{ 2, 18, 100, "'no'" },
		{ 15, 3, 400, "'yes'" },
		{ 0, 5, 1000, "'little_to_gain'" },
		{ 9, 0, 10, "'too_few_samples'" },
		{ 8, 3, 10, "'too_few_samples'" },
		{ 0, 0, 0, "'too_few_samples'" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin(false);
		add_time(add_process("puma", NULL), cases[i].compiled, cases[i].interpreted,
			 cases[i].native);
		assert_json(VERDICT, cases[i].verdict);
		assert_json("processes.0." VERDICT, cases[i].verdict);
	}
	assert_json("jit_verdict.compiled_percent", "null");
}

static void test_a_jit_that_mostly_compiles_is_warming_up(void **state)
{
	(void)state;
	begin(false);
	add_time(add_process("rdoc", NULL), 12, 9, 135);
	add_samples(1, STACK(ruby("work", 2)), PLACE_JIT_COMPILE, 44);
	assert_json("jit_verdict.headline",
		    "'Not yet: compiling takes 22% of CPU time, and compiled code 6%'");
	add_time(1, 300, 0, 0);
	assert_json(VERDICT, "'yes'");
}

static void test_rubies_without_a_jit_are_not_judged(void **state)
{
	static const char *const formats[] = { "summary", "html", "json" };

	(void)state;
	begin(false);
	add_time(add_without_jit("old", false), 0, 500, 0);
	assert_json(VERDICT, "'no_jit'");
	add_time(add_without_jit("plain", true), 0, 400, 0);
	assert_json(VERDICT, "'off'");
	add_process("puma", NULL);
	assert_json(VERDICT, "'off'");
	add_time(3, 98, 2, 0);
	assert_json("jit_verdict.compiled_percent", "98.0");
	assert_json("processes.1." VERDICT, "'off'");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		assert_contains(REPORT(formats[i], 0),
				"Yes: YJIT has 98% of the time in Ruby code");
	assert_contains(rig.output, "2 processes with no JIT on, with 90% of all samples");
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), "Yes: YJIT has 98%");
}

static void test_time_before_the_jit_was_on_is_not_judged(void **state)
{
	(void)state;
	begin(false);
	add_without_jit("rails", true);
	for (uint64_t second = 1; second <= 4; second++) {
		EMIT(clock, .elapsed_ns = second * NS_PER_S);
		add_time(1, 0, 100, 0);
	}
	EMIT(jit, .process = 1, .name = TEXT("yjit"), .built_in = true);
	EMIT(clock, .elapsed_ns = 5 * NS_PER_S);
	add_time(1, 96, 4, 0);
	assert_json("jit_verdict.compiled_percent", "96.0");
}

static void test_the_first_second_is_judged_but_for_rubys_own_start(void **state)
{
	(void)state;
	begin(false);
	add_without_jit("script", true);
	EMIT(clock, .elapsed_ns = NS_PER_S);
	add_samples(1,
		    STACK(add_frame(FRAME_RUBY, "<main>", "<internal:gem_prelude>", 2),
			  ruby("setup", 1)),
		    PLACE_INTERPRETER, 30);
	add_time(1, 96, 4, 0);
	EMIT(jit, .process = 1, .name = TEXT("yjit"), .built_in = true);
	assert_json("jit_verdict.compiled_percent", "96.0");
}

static void test_the_exit_report_opens_with_the_busiest_jit(void **state)
{
	static const char *const order[] = { "for busy", "for slack", "for old", "for master" };
	const char *at;

	(void)state;
	begin(false);
	add_time(add_without_jit("old", false), 0, 900, 0);
	add_process("master", NULL);
	add_time(add_process("slack", NULL), 5, 0, 0);
	add_time(add_process("busy", NULL), 50, 0, 0);
	at = REPORT("exits", 0);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		assert_non_null(at = strstr(at, order[i]));
}

static void add_dispatch(const char *caller, uint64_t count)
{
	uint64_t stack = STACK(ruby(caller, 7), ruby("Circle#area", 2));

	add_samples(1, stack, PLACE_JIT, count);
	EMIT(dispatches, .thread = 1, .stack = stack, .depth = 1, .receiver = add_string("Circle"),
	     .call = add_string("area"), .count = count);
}

static void test_a_call_with_a_few_samples_is_not_ranked(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	add_dispatch("rare", 3);
	assert_contains(REPORT("exits", 0), "Dispatch\n  1 site has too few samples to rank.");
	add_dispatch("common", 30);
	assert_contains(REPORT("exits", 0), "`area` in common\n");
	assert_lacks(rig.output, "`area` in rare");
	assert_contains(REPORT("html", 0), "1 more site has too few samples to rank.");
	assert_json("processes.0.dynamic_dispatch.0.ranked", "true");
	assert_json("processes.0.dynamic_dispatch.1.ranked", "false");
}

static void test_a_gem_that_passes_calls_on_is_not_listed(void **state)
{
	uint64_t wrapper;

	(void)state;
	begin(false);
	add_process("puma", NULL);
	wrapper = in_gem("Wrapper#call", "wrapper");
	add_samples(1, STACK(wrapper), PLACE_JIT, 2);
	add_samples(1, STACK(wrapper, ruby("work", 2)), PLACE_JIT, 993);
	add_samples(1, STACK(wrapper, in_gem("Small#call", "small")), PLACE_JIT, 5);
	assert_contains(REPORT("summary", 0), "0.5%  small\n");
	assert_lacks(rig.output, "%  wrapper\n");
	assert_lacks(REPORT("html", 0), "Top gem:");
	assert_lacks(rig.output, "\"name\":\"wrapper\"");
	assert_json("gems.2", "{'name':'wrapper','self':2,'total':1000,'passes_on':true}");
}

static void test_loading_counts_for_who_asked_and_not_for_a_wrapper_of_require(void **state)
{
	(void)state;
	begin(false);
	add_process("rails", NULL);
	add_samples(1,
		    STACK(ruby("boot", 2), in_gem("Kernel#require", "zeitwerk"),
			  add_frame(FRAME_C_METHOD, "Kernel#require", NULL, 0)),
		    PLACE_NATIVE, 50);
	assert_json("gems", "[{'name':'(application)','self':50,'total':50,'passes_on':false}]");
}

static void test_the_slow_verdict_names_the_top_endpoint_that_is_no_middleware(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	EMIT(thread, .id = 8, .process = 1, .endpoint = TEXT("Shop::Application#call"),
	     .endpoint_kind = ENDPOINT_REQUEST);
	EMIT(thread, .id = 9, .process = 1, .endpoint = TEXT("CartsController#show"),
	     .endpoint_kind = ENDPOINT_REQUEST);
	add_samples(8, STACK(ruby("log", 2)), PLACE_JIT, 70);
	add_samples(9, STACK(ruby("show", 2)), PLACE_JIT, 30);
	assert_contains(REPORT("html", 0), "Top endpoint: CartsController#show, 30.0%.");
	assert_lacks(rig.output, "Top entry point:");
}

static void test_context_switches_are_nobodys_code(void **state)
{
	(void)state;
	begin(false);
	add_process("poller", NULL);
	add_samples(1, STACK(add_frame(FRAME_STATE, "context switch", NULL, 0)), PLACE_KERNEL, 70);
	add_samples(1, STACK(ruby("poll", 2)), PLACE_JIT, 30);
	assert_contains(REPORT("summary", 0), "70.0%  (context switch)\n");
	assert_contains(rig.output, "putting threads to sleep");
	assert_lacks(rig.output, "(no application code)");
	assert_contains(REPORT("html", 0), "Sleeping and waking takes 70.0% of CPU time");
	assert_contains(rig.output, "Top entry point: poll, 30.0%.");
}

static void test_the_summary_has_cpu_time_without_the_probes(void **state)
{
	(void)state;
	begin(false);
	add_time(add_described((struct event_process){ .has_cpu_time = true }, "puma"), 300, 0, 0);
	EMIT(cpu_time, .process = 1, .ns = 4100 * NS_PER_MS, .tracer_samples = 100);
	assert_contains(REPORT("summary", 0), "3.4.8 yjit  3.10 s      300 100%");
	assert_contains(rig.output, "rbloupe's probes took another 1.00 s (25% of");
}

static void test_the_summary_ranks_by_the_source_that_is_asked_for(void **state)
{
	uint64_t fetch;

	(void)state;
	begin(true);
	add_process("puma", NULL);
	fetch = ruby("fetch", 5);
	add_time(1, 100, 0, 0);
	EMIT(waits, .thread = 1, .stack = STACK(fetch, add_frame(FRAME_STATE, "off-cpu", NULL, 0)),
	     .ns = 3 * NS_PER_S);
	EMIT(exit_counting, .process = 1, .counting = true);
	add_exits(1, STACK(ruby("leaves", 9)), "opt_plus", 40);
	finish();
	assert_contains(REPORT("summary", .source = MEASURE_WALL), "  75.0%  75.0%  fetch ");
	assert_contains(rig.output, "  25.0%  25.0%  work ");
	assert_contains(REPORT("summary", .source = MEASURE_SIDE_EXITS),
			"  100.0%  100.0%  leaves ");
	assert_contains(REPORT("summary", 0), "  100.0%  100.0%  work ");
	assert_contains(rig.output, "Top waits");
	assert_lacks(REPORT("summary", .source = MEASURE_CPU), "Top waits");
}

static void test_each_group_has_a_summary_of_its_own(void **state)
{
	(void)state;
	begin(false);
	add_time(add_process("puma", "web"), 90, 0, 0);
	add_time(add_process("cron", NULL), 0, 50, 0);
	assert_contains(REPORT("summary", .group_by = LABEL_CONTAINER), "Summary of container web");
	assert_contains(rig.output, "Yes: YJIT has 100%");
	assert_contains(strstr(rig.output, "Summary of host"), "No: YJIT has 0%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_the_verdict_is_as_firm_as_the_samples_allow),
		REPORT_TEST(test_a_jit_that_mostly_compiles_is_warming_up),
		REPORT_TEST(test_rubies_without_a_jit_are_not_judged),
		REPORT_TEST(test_time_before_the_jit_was_on_is_not_judged),
		REPORT_TEST(test_the_first_second_is_judged_but_for_rubys_own_start),
		REPORT_TEST(test_the_exit_report_opens_with_the_busiest_jit),
		REPORT_TEST(test_a_call_with_a_few_samples_is_not_ranked),
		REPORT_TEST(test_a_gem_that_passes_calls_on_is_not_listed),
		REPORT_TEST(test_loading_counts_for_who_asked_and_not_for_a_wrapper_of_require),
		REPORT_TEST(test_the_slow_verdict_names_the_top_endpoint_that_is_no_middleware),
		REPORT_TEST(test_context_switches_are_nobodys_code),
		REPORT_TEST(test_the_summary_has_cpu_time_without_the_probes),
		REPORT_TEST(test_the_summary_ranks_by_the_source_that_is_asked_for),
		REPORT_TEST(test_each_group_has_a_summary_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
