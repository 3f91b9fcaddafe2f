/* Reasons for interpreted time, the costs of exits, native time, and the findings made of them. */
#include "report_support.h"
#include "ruby/vm/function_kinds.h"

static void add_detailed(uint64_t stack, enum place place, uint64_t detail, uint64_t count)
{
	EMIT(samples, .thread = 1, .stack = stack, .place = place, .count = count,
	     .detail = detail);
}

/* A process with 1,000 samples in JIT code, whose exits are all counted. */
static void begin_healthy(void)
{
	begin(false);
	add_process("puma", NULL);
	EMIT(exit_counting, .process = 1, .counting = true);
	add_samples(1, STACK(ruby("fast", 1)), PLACE_JIT, 1000);
}

static void test_a_frame_that_left_the_jit_is_charged_to_the_exits_before_its_line(void **state)
{
	(void)state;
	begin_healthy();
	add_exits(1, STACK(ruby("work", 2)), "opt_plus", 10);
	add_exits(1, STACK(ruby("work", 8)), "opt_minus", 9000);
	add_detailed(STACK(ruby("work", 5)), PLACE_INTERPRETER, SIGN_LEFT_JIT, 250);
	assert_json("processes.0.exits.sites.0.insn", "'opt_plus'");
	assert_json("processes.0.exits.sites.0.cost_percent", "20.0");
	assert_json("processes.0.exits.sites.1.cost_percent", "0.0");
	assert_json("processes.0.interpreted.0.reason", "'side_exit'");
	assert_json("processes.0.interpreted.0.exit.line", "2");
	assert_json("findings.0.line", "2");
	assert_json("findings.1", "absent");
}

static void test_an_exit_leaves_its_callers_to_the_interpreter_but_not_past_c(void **state)
{
	uint64_t each;

	(void)state;
	begin_healthy();
	each = add_frame(FRAME_C_METHOD, "Array#each", NULL, 0);
	add_exits(1, STACK(ruby("outer", 2), each, ruby("caller", 3), ruby("work", 4)), "leave", 5);
	add_detailed(STACK(ruby("caller", 6)), PLACE_INTERPRETER, SIGN_LEFT_JIT, 150);
	add_detailed(STACK(ruby("outer", 6)), PLACE_INTERPRETER, SIGN_LEFT_JIT, 100);
	finish();
	assert_json("processes.0.exits.sites.0.cost_percent", "12.0");
	assert_json("processes.0.interpreted.0.exit.method", "'work'");
	assert_json("processes.0.interpreted.1.reason", "'unknown'");
}

static void test_a_callee_is_not_charged_for_a_caller_that_had_left_already(void **state)
{
	(void)state;
	begin_healthy();
	add_exits(1, STACK(ruby("work", 3)), "opt_plus", 10);
	add_exits(1, STACK(ruby("work", 5), ruby("helper", 9)), "opt_minus", 9000);
	add_detailed(STACK(ruby("work", 6)), PLACE_INTERPRETER, SIGN_LEFT_JIT, 250);
	assert_json("findings.0.line", "3");
	assert_json("findings.0.cost_percent", "20.0");
	assert_json("findings.1", "absent");
}

static void test_a_few_invalidations_are_not_blamed_for_all_compiling(void **state)
{
	(void)state;
	begin_healthy();
	EMIT(invalidation_counting, .process = 1);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 0);
	EMIT(invalidations, .thread = 1, .stack = STACK(ruby("boot", 2)), .count = 150);
	add_samples(1, STACK(ruby("work", 3)), PLACE_JIT_COMPILE, 1000);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 15000);
	assert_json("findings.0.kind", "'warming_up'");
	assert_json("findings.1", "absent");
	EMIT(invalidations, .thread = 1, .stack = STACK(ruby("boot", 2)), .count = 14850);
	assert_json("findings.0.kind", "'invalidation'");
	assert_json("findings.0.cost_percent", "50.0");
}

static void test_marking_of_discarded_code_counts_for_the_invalidations(void **state)
{
	(void)state;
	begin_healthy();
	EMIT(invalidation_counting, .process = 1);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 0);
	add_detailed(STACK(ruby("other", 3)), PLACE_GC, GC_WORK_MARKING_JIT_CODE, 400);
	add_detailed(STACK(ruby("other", 3)), PLACE_NATIVE, NATIVE_C_METHOD, 500);
	add_samples(1, STACK(ruby("work", 3)), PLACE_JIT_COMPILE, 50);
	add_detailed(STACK(ruby("other", 3)), PLACE_GC, GC_WORK_ANY, 50);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 5000);
	assert_json("findings.0.kind", "'gc'");
	EMIT(invalidations, .thread = 1, .stack = STACK(ruby("redefine", 2)), .count = 5000);
	assert_json("findings.0.kind", "'invalidation'");
	assert_json("findings.0.cost_percent", "22.5");
	assert_json("findings.1", "absent");
}

static void test_marking_of_discarded_code_is_not_also_a_lines_garbage(void **state)
{
	(void)state;
	begin_healthy();
	EMIT(invalidation_counting, .process = 1);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 0);
	add_detailed(STACK(ruby("other", 3)), PLACE_GC, GC_WORK_MARKING_JIT_CODE, 900);
	add_detailed(STACK(ruby("other", 3)), PLACE_NATIVE, NATIVE_C_METHOD, 100);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compiled_block_count", 5000);
	assert_json("findings.0.kind", "'allocation'");
	EMIT(invalidations, .thread = 1, .stack = STACK(ruby("redefine", 2)), .count = 5000);
	assert_json("findings.0.kind", "'invalidation'");
	assert_json("findings.1", "absent");
}

static void test_a_line_that_loads_code_is_not_blamed_for_what_that_does(void **state)
{
	uint64_t loaded, include;

	(void)state;
	begin_healthy();
	loaded = add_frame(FRAME_RUBY, "<top (required)>", "/gems/big-1.0/lib/big.rb", 4);
	include = add_frame(FRAME_C_METHOD, "Module#include", NULL, 0);
	add_detailed(STACK(ruby("<main>", 1), loaded, include), PLACE_NATIVE, NATIVE_ALLOCATION,
		     500);
	assert_json("findings", "[]");
}

static void test_interpreting_with_no_known_cause_is_not_called_healthy(void **state)
{
	(void)state;
	begin_healthy();
	add_detailed(STACK(ruby("work", 3)), PLACE_INTERPRETER, SIGN_NONE, 1000);
	assert_json("findings.0.kind", "'interpreted'");
}

static void test_one_proof_of_a_loop_holds_for_a_methods_earlier_samples(void **state)
{
	(void)state;
	begin_healthy();
	add_detailed(STACK(ruby("simulate", 3)), PLACE_INTERPRETER, SIGN_COLD, 30);
	assert_json("processes.0.interpreted.0.reason", "'not_hot_yet'");
	assert_json("findings", "[]");
	add_detailed(STACK(ruby("simulate", 4)), PLACE_INTERPRETER, SIGN_LOOP, 70);
	assert_json("processes.0.interpreted.0.samples", "100");
	assert_json("findings.0.kind", "'interpreted_loop'");
	assert_json("findings.0.line", "4");
}

static void test_a_refused_method_is_explained_by_the_jits_counters(void **state)
{
	(void)state;
	begin_healthy();
	add_detailed(STACK(ruby("work", 3)), PLACE_INTERPRETER, SIGN_REFUSED, 100);
	assert_json("processes.0.interpreted.0.reason", "'not_compilable'");
	EMIT(stats_reading, .process = 1);
	add_stat(1, "cold_iseq_entry", 4);
	assert_json("processes.0.interpreted.0.reason", "'not_hot_yet'");
	assert_json("findings.0.kind", "'passed_over'");
	add_stat(1, "out_of_code_memory", 1);
	assert_json("findings.0.kind", "'no_code_memory'");
}

static void test_a_finding_in_a_gem_names_the_line_of_the_application(void **state)
{
	uint64_t in_gem;

	(void)state;
	begin_healthy();
	in_gem = add_frame(FRAME_RUBY, "Money#round", "/gems/money-1.0/lib/money.rb", 9);
	add_exits(1, STACK(ruby("Cart#total", 7), in_gem), "opt_mult", 50);
	add_detailed(STACK(ruby("Cart#total", 7), in_gem), PLACE_INTERPRETER, SIGN_LEFT_JIT, 100);
	assert_json("findings.0.method", "'Cart#total'");
	assert_json("findings.0.line", "7");
	assert_contains(json_at("findings.0.text"), "Money#round (/gems/money-1.0/lib/money.rb:9)");
}

static void test_findings_are_ranked_and_small_costs_are_none(void **state)
{
	(void)state;
	begin_healthy();
	add_detailed(STACK(ruby("little", 2)), PLACE_NATIVE, NATIVE_ALLOCATION, 20);
	assert_contains(REPORT("summary", 0),
			"\nFindings\n  Nothing stands out among known problems. The rankings show "
			"what else is costly.\n");
	add_detailed(STACK(ruby("some", 3)), PLACE_NATIVE, NATIVE_ALLOCATION, 50);
	add_detailed(STACK(ruby("much\x1b", 4)), PLACE_INTERPRETER, SIGN_LOOP, 90);
	assert_json("findings.0.line", "4");
	assert_json("findings.1.kind", "'allocation'");
	assert_json("findings.2", "absent");
	assert_lacks(REPORT("summary", 0), "\x1b");
}

static void test_native_time_adds_up_whatever_the_rounding(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	add_detailed(STACK(ruby("work", 2)), PLACE_NATIVE, NATIVE_C_METHOD, 1);
	add_detailed(STACK(ruby("work", 2)), PLACE_NATIVE, NATIVE_CALL, 1);
	add_detailed(STACK(ruby("work", 2)), PLACE_NATIVE, 99, 1);
	assert_json("processes.0.native_time", "{'c_method':33.33,'extension':0.0,'allocation':0.0,"
					       "'call':33.34,'lookup':0.0,'other':33.33}");
	assert_contains(REPORT("summary", 0), "There are too few samples for any.");
	assert_json("findings", "null");
}

static void test_a_recording_without_details_claims_none(void **state)
{
	(void)state;
	begin_healthy();
	add_exits(1, STACK(ruby("work", 2)), "opt_plus", 10);
	add_samples(1, STACK(ruby("work", 3)), PLACE_INTERPRETER, 500);
	add_samples(1, STACK(ruby("work", 3)), PLACE_NATIVE, 500);
	assert_json("findings", "null");
	assert_json("processes.0.native_time", "null");
	assert_json("processes.0.exits.sites.0.cost_percent", "null");
	assert_json("processes.0.interpreted.0.reason", "'unknown'");
	assert_lacks(REPORT("summary", 0), "Findings");
}

static void test_functions_are_sorted_by_the_starts_of_their_names(void **state)
{
	(void)state;
	assert_int_equal(function_kinds__of_name("newobj_alloc"), NATIVE_ALLOCATION);
	assert_int_equal(function_kinds__of_name("rb_id_table_lookup"), NATIVE_LOOKUP);
	assert_int_equal(function_kinds__of_name("vm_call_iseq_setup.isra.0"), NATIVE_CALL);
	assert_int_equal(function_kinds__of_name("rb_hash_aref"), NATIVE_C_METHOD);
	assert_int_equal(function_kinds__of_name("rb_yjit_iseq_mark"), MARKS_JIT_CODE);
	assert_int_equal(function_kinds__of_name("vm_defined"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_a_frame_that_left_the_jit_is_charged_to_the_exits_before_its_line),
		REPORT_TEST(test_an_exit_leaves_its_callers_to_the_interpreter_but_not_past_c),
		REPORT_TEST(test_a_callee_is_not_charged_for_a_caller_that_had_left_already),
		REPORT_TEST(test_a_few_invalidations_are_not_blamed_for_all_compiling),
		REPORT_TEST(test_marking_of_discarded_code_counts_for_the_invalidations),
		REPORT_TEST(test_marking_of_discarded_code_is_not_also_a_lines_garbage),
		REPORT_TEST(test_a_line_that_loads_code_is_not_blamed_for_what_that_does),
		REPORT_TEST(test_interpreting_with_no_known_cause_is_not_called_healthy),
		REPORT_TEST(test_one_proof_of_a_loop_holds_for_a_methods_earlier_samples),
		REPORT_TEST(test_a_refused_method_is_explained_by_the_jits_counters),
		REPORT_TEST(test_a_finding_in_a_gem_names_the_line_of_the_application),
		REPORT_TEST(test_findings_are_ranked_and_small_costs_are_none),
		REPORT_TEST(test_native_time_adds_up_whatever_the_rounding),
		REPORT_TEST(test_a_recording_without_details_claims_none),
		REPORT_TEST(test_functions_are_sorted_by_the_starts_of_their_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
