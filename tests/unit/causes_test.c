/* Operands, advice and dynamic dispatch, as the reports give them. */
#include "report_support.h"

#define SITE "processes.0.exits.sites.0"
#define CHECKED (EVIDENCE_NO_INTERRUPT | EVIDENCE_CHECKED)
#define DISPATCH "processes.0.dynamic_dispatch"

static void add_operands(const char *insn, const char *receiver, const char *call,
			 const char *argument, uint64_t evidence, uint64_t count)
{
	EMIT(exits, .thread = 1, .stack = STACK(ruby("Cart#total", 4)), .insn = add_string(insn),
	     .receiver = add_string(receiver), .argument = add_string(argument),
	     .call = add_string(call), .evidence = evidence, .count = count);
}

static const char *cause_for(const char *insn, const char *receiver, const char *call,
			     const char *argument, uint64_t evidence)
{
	begin(false);
	add_process("puma", NULL);
	add_operands(insn, receiver, call, argument, evidence, 1);
	return json_at(SITE ".cause");
}

/* Samples in `stack`, whose second frame made a dynamic call. */
static void add_dispatch(uint64_t stack, const char *receiver, uint64_t count)
{
	add_samples(1, stack, PLACE_JIT, count);
	EMIT(dispatches, .thread = 1, .stack = stack, .depth = 2, .receiver = add_string(receiver),
	     .call = add_string("area"), .count = count);
}

static void test_a_site_ranks_its_operands(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	add_operands("opt_plus", "Float", "+", "Integer", CHECKED, 20);
	add_operands("opt_plus", "Integer", "+", "Integer", CHECKED | EVIDENCE_OVERFLOW, 70);
	add_operands("opt_plus", NULL, NULL, NULL, EVIDENCE_NO_INTERRUPT, 10);
	finish();
	assert_string_equal(json_at(SITE ".operands"),
			    "[{'classes':['Integer','Integer'],'call':'+','count':70},"
			    "{'classes':['Float','Integer'],'call':'+','count':20},"
			    "{'classes':[],'call':null,'count':10}]");
	assert_contains(
		REPORT("exits", 0),
		"Operands: Integer + Integer (70%), Float + Integer (20%), (not read) (10%)\n"
		"      Advice: The result is too large");
}

static void test_an_interrupt_is_the_cause_only_where_the_jit_tests_for_one(void **state)
{
	const uint64_t pending = EVIDENCE_INTERRUPT | EVIDENCE_CHECKED;

	(void)state;
	assert_contains(
		cause_for("opt_mult", "Integer", "*", "Integer", pending | EVIDENCE_OVERFLOW),
		"interrupt");
	assert_contains(cause_for("send", "Array", "is_a?", NULL, pending), "interrupt");
	assert_contains(cause_for("once", NULL, NULL, NULL, pending), "unsupported");
	assert_contains(cause_for("expandarray", "Array", NULL, NULL, pending | EVIDENCE_REST),
			"unsupported");
}

static void test_without_evidence_the_cause_is_unknown(void **state)
{
	(void)state;
	assert_contains(cause_for("opt_plus", "Integer", "+", "Integer", CHECKED), "unknown");
	assert_contains(cause_for("send", "Cart", "total", NULL, CHECKED), "unknown");
	assert_contains(cause_for("opt_aref", "(unreadable)", "[]", "Range", CHECKED), "unknown");
	assert_contains(cause_for("expandarray", NULL, NULL, NULL, EVIDENCE_NO_INTERRUPT),
			"unknown");
	assert_contains(cause_for(NULL, NULL, NULL, NULL, CHECKED), "unknown");
	assert_string_equal(json_at(SITE ".advice"), "null");
}

static void test_an_older_recording_has_only_the_causes_that_an_instruction_proves(void **state)
{
	(void)state;
	assert_contains(cause_for("once", NULL, NULL, NULL, 0), "unsupported");
	assert_contains(cause_for("trace_opt_plus", "Integer", "+", "Integer", 0), "tracing");
	assert_contains(cause_for("leave", NULL, NULL, NULL, 0), "unknown");
	assert_contains(cause_for("putobject", "Integer", "<<", NULL, 0), "unknown");
	assert_contains(cause_for("opt_plus", "Integer", "+", "Integer", 0), "unknown");
	assert_contains(json_at(SITE ".advice"), "Record again");
}

static void test_a_site_has_the_cause_of_most_of_its_exits(void **state)
{
	(void)state;
	begin(false);
	add_process("puma", NULL);
	add_operands("opt_plus", "Integer", "+", "Integer", CHECKED | EVIDENCE_OVERFLOW, 39);
	add_operands("opt_plus", "Integer", "+", "Integer", CHECKED, 1);
	add_operands("opt_plus", "Float", "+", "Float", EVIDENCE_INTERRUPT, 30);
	add_operands("opt_plus", "String", "+", "String", EVIDENCE_INTERRUPT, 30);
	finish();
	assert_contains(json_at(SITE ".cause"), "interrupt");
	assert_contains(json_at(SITE ".advice"), "switch threads");
	assert_string_equal(json_at(SITE ".causes"), "{'interrupt':60,'overflow':39,'unknown':1}");
	assert_contains(REPORT("exits", 0), "Cause: interrupt (60%), overflow (39%)\n");
}

static void test_self_samples_have_the_callee_as_their_innermost_ruby_frame(void **state)
{
	uint64_t root, site, callee;

	(void)state;
	begin(false);
	add_process("puma", NULL);
	root = ruby("<main>", 1);
	site = ruby("draw", 7);
	callee = ruby("Circle#area", 2);
	add_dispatch(STACK(root, site, callee), "Circle", 10);
	add_dispatch(STACK(root, site, callee, add_frame(FRAME_C_METHOD, "Math.sqrt", NULL, 0)),
		     "Circle", 5);
	add_dispatch(STACK(root, site, callee, ruby("radius", 3)), "Ring\x1b[2J", 25);
	add_samples(1, STACK(root), PLACE_JIT, 60);
	finish();
	assert_string_equal(json_at(DISPATCH),
			    "[{'call':'area','method':'draw','path':'/a.rb','line':7,'samples':40,"
			    "'self_samples':15,'ranked':true,'receivers':[{'class':'Ring\\u001B[2J'"
			    ",'samples':25},"
			    "{'class':'Circle','samples':15}]}]");
	assert_string_equal(json_at("processes.0.samples"), "100");
	assert_contains(REPORT("exits", 0), "1. 15.0% self, 40.0% under `area` in draw\n");
	assert_null(strchr(rig.output, '\x1b'));
}

static void test_impossible_dispatches_are_inconsistencies(void **state)
{
	uint64_t stack;

	(void)state;
	begin(false);
	add_process("puma", NULL);
	stack = STACK(ruby("draw", 7), ruby("Circle#area", 2));
	add_samples(1, stack, PLACE_JIT, 5);
	EMIT(dispatches, .thread = 1, .stack = stack, .depth = 0, .count = 1);
	EMIT(dispatches, .thread = 1, .stack = stack, .depth = 2, .count = 1);
	EMIT(dispatches, .thread = 1, .stack = stack, .depth = 1, .count = 6);
	finish();
	assert_string_equal(json_at("inconsistencies"), "3");
	assert_string_equal(json_at(DISPATCH), "[]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_a_site_ranks_its_operands),
		REPORT_TEST(test_an_interrupt_is_the_cause_only_where_the_jit_tests_for_one),
		REPORT_TEST(test_without_evidence_the_cause_is_unknown),
		REPORT_TEST(test_an_older_recording_has_only_the_causes_that_an_instruction_proves),
		REPORT_TEST(test_a_site_has_the_cause_of_most_of_its_exits),
		REPORT_TEST(test_self_samples_have_the_callee_as_their_innermost_ruby_frame),
		REPORT_TEST(test_impossible_dispatches_are_inconsistencies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
