/* Exit counts and JIT counters, as `json`, `stats` and `exits` give them. */
#include "report_support.h"

#define NO_EVIDENCE                                                                           \
	"'An older rbloupe made this recording, without the evidence that tells why. Record " \
	"again.'"
#define EXITS "processes.0.exits"
#define STATS "processes.0.stats"

static void begin_with_exits(void)
{
	uint64_t site;

	begin(false);
	add_process("puma", "web");
	site = ruby("Cart#total", 4);
	add_exits(1, STACK(ruby("a", 1), site), "opt_plus", 60);
	add_exits(1, STACK(ruby("b", 2), ruby("Cart#total", 4)), "opt_plus", 20);
	add_exits(1, STACK(ruby("Cart#total", 5)), "opt_aref", 20);
	EMIT(exits, .thread = 1, .stack = STACK(site), .kind = EXIT_KIND_STUB, .count = 500);
}

static void test_exits_counted_throughout_are_exact(void **state)
{
	(void)state;
	begin_with_exits();
	EMIT(exit_counting, .process = 1, .counting = true);
	finish();
	assert_json(
		EXITS,
		"{'exact':true,'coverage':1.0,'total':100,'interval':[100,100],"
		"'total_from_vm':false,'ranked':true,'estimated':false,"
		"'other_returns':{'stub_exit':500,'exception_return':0,'unclassified':0},'sites':["
		"{'insn':'opt_plus','method':'Cart#total','path':'/a.rb','line':4,'count':80,"
		"'interval':[80,80],'share':80.0,'cost_percent':null,"
		"'cost_percent_reason':'there are no samples','operands':[],'cause':'unknown',"
		"'causes':{'unknown':80},'advice':" NO_EVIDENCE "},"
		"{'insn':'opt_aref','method':'Cart#total','path':'/a.rb','line':5,'count':20,"
		"'interval':[20,20],'share':20.0,'cost_percent':null,"
		"'cost_percent_reason':'there are no samples','operands':[],'cause':'unknown',"
		"'causes':{'unknown':20},'advice':" NO_EVIDENCE "}]}");
	assert_contains(REPORT("exits", 0),
			"Exit report for puma (pid 101, container web)\n"
			"Date: 2026-12-25T10:00:00Z, for 10.0 s\nRuby: 3.4.8 (JIT: yjit)\n");
	assert_contains(rig.output,
			"  100 side exits, counted exactly.\n  EXITS  SHARE  INSTRUCTION\n"
			"     80  80.0%  opt_plus\n     20  20.0%  opt_aref\n");
	assert_contains(rig.output,
			"   1. 80 exits (80.0%) at opt_plus in Cart#total\n      /a.rb:4\n"
			"      Cause: unknown\n");
	assert_contains(rig.output,
			"again.\n       75% from a - /a.rb:1\n       25% from b - /a.rb:2\n");
	assert_contains(rig.output, "  stub exits         500");
}

static void assert_lower_bound(const char *coverage, const char *from, const char *reason)
{
	assert_json(EXITS ".exact", "false");
	assert_json(EXITS ".total", "null");
	assert_json(EXITS ".at_least", "100");
	assert_json(EXITS ".coverage", coverage);
	assert_json(EXITS ".counted_from_s", from);
	assert_contains(json_at(EXITS ".reason"), reason);
	assert_contains(REPORT("exits", 0), "At least 100 side exits");
}

static void test_exits_counted_late_say_from_when(void **state)
{
	(void)state;
	begin_with_exits();
	EMIT(exit_counting, .process = 1, .counting = true, .at_ns = 2 * NS_PER_S, .missed = true);
	EMIT(process_end, .process = 1, .until_ns = 8 * NS_PER_S);
	finish();
	assert_lower_bound("0.75", "2.0", "before counting began");
	assert_contains(rig.output, "counted from 2.000 s, for 75.0% of the time");
}

static void test_a_pause_in_counting_lowers_the_coverage(void **state)
{
	(void)state;
	begin_with_exits();
	EMIT(exit_counting, .process = 1, .counting = true);
	EMIT(exit_counting, .process = 1, .at_ns = NS_PER_S, .reason = TEXT("over budget"));
	EMIT(exit_counting, .process = 1, .counting = true, .at_ns = 8 * NS_PER_S);
	finish();
	assert_lower_bound("0.3", "0.0", "over budget");
}

static void test_lost_exits_or_a_damaged_recording_are_not_exact(void **state)
{
	(void)state;
	for (uint64_t owner = 0; owner <= 1; owner++) {
		begin_with_exits();
		EMIT(exit_counting, .process = 1, .counting = true);
		finish();
		rig.profile->marked_incomplete = true;
		assert_lower_bound("1.0", "0.0", "incomplete");
		EMIT(lost, .process = owner, .what = LOSS_EXITS, .count = 1);
		assert_lower_bound("1.0", "0.0", "lost");
	}
}

static void test_exits_are_null_with_a_reason_unless_they_were_counted(void **state)
{
	(void)state;
	begin(false);
	EMIT(exit_counting, .process = add_process("a", NULL), .reason = TEXT("no probe site"));
	EMIT(exit_counting, .process = add_process("b", NULL), .counting = true);
	EMIT(jit, .process = 2, .built_in = true);
	EMIT(jit, .process = add_process("c", NULL));
	finish();
	assert_json(EXITS, "null");
	assert_json(EXITS "_reason", "'no probe site'");
	assert_json("processes.1.exits", "null");
	assert_json("processes.1.exits_reason", "'the JIT is off'");
	assert_contains(REPORT("exits", 0), "Side exits were not counted: no probe site.");
	assert_contains(rig.output, "(JIT: off)\nWarning: the JIT is off.");
	assert_contains(rig.output, "(JIT: none)\nWarning: the JIT is not built in.");
}

static void test_a_merged_count_is_exact_only_if_every_jit_was_counted(void **state)
{
	(void)state;
	begin_with_exits();
	EMIT(exit_counting, .process = 1, .counting = true);
	EMIT(exit_counting, .process = add_process("puma", "web"), .counting = true);
	add_exits(2, STACK(ruby("Cart#total", 4)), "opt_plus", 5);
	EMIT(jit, .process = add_process("cron", NULL), .built_in = true);
	finish();
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), "105 side exits, counted exactly");
	assert_contains(rig.output, "1. 85 exits");
	assert_contains(rig.output, "the JIT is off in 1 of 3 processes");
	EMIT(jit, .process = 3, .name = TEXT("yjit"), .built_in = true);
	assert_contains(REPORT("exits", .group_by = LABEL_NONE),
			"At least 105 side exits, counted for 66.7% of the time");
	assert_contains(REPORT("exits", .group_by = LABEL_CONTAINER),
			"105 side exits, counted exactly");
	assert_contains(rig.output, "\n\nExit report for host\n");
}

static void add_full_stats(uint64_t process)
{
	EMIT(stats_reading, .process = process, .at_exit = true);
	add_stat(process, "exit_opt_plus", 70);
	add_stat(process, "exit_leave", 30);
	add_stat(process, "exit_nop", 0);
	add_stat(process, "exit_from_branch_stub", 5000);
	add_stat(process, "leave_interp_return", 20);
	add_stat(process, "yjit_insns_count", 1000);
	add_stat(process, "invalidation_count", 3);
	add_stat(process, "compiled_block_count", 200);
	add_stat(process, "compile_time_ns", 812500000);
}

static void test_derived_stats_follow_their_formulas(void **state)
{
	(void)state;
	begin(false);
	add_full_stats(add_process("app", NULL));
	add_stat(1, "vm_insns_count", 300);
	assert_json(STATS ".side_exits_total", "100");
	assert_json(STATS ".total_exits", "120");
	assert_json(STATS ".ratio_in_yjit", "75.0");
	assert_json(STATS ".avg_len_in_yjit", "7.5");
	assert_json(STATS ".invalidation_ratio", "1.5");
	assert_json(STATS ".compile_time_ms", "812.5");
	assert_json(STATS ".top_exit_reasons", "{'opt_plus':70,'leave':30}");
	assert_json(STATS ".inline_code_size", "null");
	assert_contains(json_at(STATS "_reasons.inline_code_size"), "could not be proved");
	assert_json(STATS "_at_exit", "true");
	assert_contains(REPORT("exits", 0),
			"own counters have 100 side exits since its start.\n"
			"  EXITS  SHARE  INSTRUCTION\n     70  70.0%  opt_plus\n");
}

static void test_the_ratio_is_null_without_interpreted_instructions(void **state)
{
	(void)state;
	begin(false);
	add_full_stats(add_process("app", NULL));
	assert_json(STATS ".ratio_in_yjit", "null");
	assert_contains(json_at(STATS "_reasons.ratio_in_yjit"), "vm_insns_count");
	assert_json(STATS ".avg_len_in_yjit", "7.5");
	add_stat(1, "vm_insns_count", 0);
	assert_json(STATS ".ratio_in_yjit", "null");
}

static void test_a_ratio_never_mixes_processes_that_keep_different_counters(void **state)
{
	(void)state;
	begin(false);
	for (uint64_t process = 1; process <= 2; process++) {
		add_full_stats(add_process("app", NULL));
		add_stat(process, "vm_insns_count", 300);
	}
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), "ratio_in_yjit     75.00%");
	assert_contains(rig.output, "side_exits_total     200");
	EMIT(stats_reading, .process = add_process("plain", NULL));
	add_stat(3, "vm_insns_count", 9000);
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), "ratio_in_yjit     n/a");
	assert_contains(rig.output, "side_exits_total  n/a");
}

static void test_zjit_has_a_ratio_of_its_own(void **state)
{
	(void)state;
	begin(false);
	EMIT(jit, .process = add_process("app", NULL), .name = TEXT("zjit"), .built_in = true);
	EMIT(stats_reading, .process = 1);
	add_stat(1, "zjit_insn_count", 300);
	assert_json(STATS ".ratio_in_zjit", "null");
	add_stat(1, "vm_insn_count", 100);
	assert_json(STATS ".ratio_in_zjit", "75.0");
}

static void test_a_counter_that_is_withdrawn_loses_its_old_value(void **state)
{
	(void)state;
	begin(false);
	EMIT(stats_reading, .process = add_process("app", NULL));
	EMIT(string, .id = 9000, .bytes = TEXT("inline_code_size"));
	EMIT(stat, .process = 1, .name = 9000, .value = 7);
	assert_json(STATS ".inline_code_size", "7");
	EMIT(stats_reading, .process = 1);
	EMIT(stat, .process = 1, .name = 9000, .withdrawn = true);
	assert_json(STATS ".inline_code_size", "null");
}

static void test_without_the_flag_families_come_from_the_instructions(void **state)
{
	(void)state;
	begin_with_exits();
	EMIT(exit_counting, .process = 1, .counting = true);
	assert_contains(REPORT("exits", 0), "Exits by Family");
	add_full_stats(1);
	add_stat(1, "guard_send_klass_megamorphic", 9);
	add_stat(1, "send_keywords", 4);
	assert_contains(REPORT("exits", 0),
			"  send exits: 9\n    9  100.0%  guard_send_klass_megamorphic\n"
			"  leave exits: 0\n");
}

static void test_a_change_counts_from_zero_only_for_a_new_vm(void **state)
{
	(void)state;
	begin(false);
	add_described((struct event_process){ .from_birth = true }, "new");
	add_described((struct event_process){ .from_birth = true, .parent = 1 }, "forked");
	for (uint64_t process = 1; process <= 2; process++) {
		EMIT(stats_reading, .process = process, .at_fork = process == 2);
		add_stat(process, "live", 50);
	}
	assert_json("processes.1.stats_change", "{'live':null}");
	for (uint64_t process = 1; process <= 2; process++) {
		EMIT(stats_reading, .process = process);
		add_stat(process, "live", 40);
		add_stat(process, "new", 7);
	}
	assert_json("processes.0.stats_change", "{'live':40,'new':7}");
	assert_json("processes.1.stats_change", "{'live':-10,'new':null}");
}

static void add_compiled(uint64_t process, bool at_fork, uint64_t count)
{
	EMIT(stats_reading, .process = process, .at_fork = at_fork);
	add_stat(process, "compile_time_ns", count * 1000000);
}

static void test_a_sum_has_what_forks_inherited_once(void **state)
{
	(void)state;
	begin(false);
	add_described((struct event_process){ .from_birth = true }, "parent");
	add_described((struct event_process){ .from_birth = true, .parent = 1 }, "fork");
	add_described((struct event_process){ .from_birth = true, .parent = 2 }, "its fork");
	add_described((struct event_process){ .from_birth = true, .parent = 1 }, "read late");
	add_compiled(1, false, 700);
	add_compiled(2, true, 600);
	add_compiled(2, false, 630);
	add_compiled(3, true, 610);
	add_compiled(3, false, 614);
	add_compiled(4, false, 650);
	add_compiled(4, false, 660);
	assert_json("processes.1.stats.compile_time_ns", "630000000");
	assert_json("processes.3.stats_change", "{'compile_time_ns':null}");
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), " 734");
	assert_contains(rig.output, "sums over 3 of 4 processes");
}

static void test_a_jit_that_could_not_be_read_is_not_off(void **state)
{
	(void)state;
	begin(false);
	add_process("app", NULL);
	EMIT(jit, .process = 1, .built_in = true);
	assert_contains(REPORT("exits", 0), "the JIT is off");
	EMIT(jit, .process = 1, .built_in = true, .unknown = true);
	assert_null(strstr(REPORT("exits", 0), "the JIT is off"));
	assert_contains(REPORT("stats", 0), "the JIT's counters were not read");
}

static void test_stats_are_yaml_with_values_changes_and_reasons(void **state)
{
	(void)state;
	begin(false);
	add_described((struct event_process){ .from_birth = true }, "app");
	EMIT(stats_reading, .process = 1);
	add_stat(1, "compile_time_ns", 2000000);
	add_stat(1, "no", 1);
	add_process("idle", NULL);
	assert_contains(REPORT("stats", 0),
			"processes:\n- pid: 101\n  ns_pid: 1\n  title: \"app\"\n  ruby: \"3.4.8\"\n"
			"  jit: \"yjit\"\n  container: null\n  read_at_exit: false\n  derived:\n   "
			" ratio_in_yjit: null\n");
	assert_contains(rig.output, "    compile_time_ms: 2.0\n    side_exits_total: null\n");
	assert_contains(rig.output,
			"    ratio_in_yjit: \"yjit_insns_count is only kept with --yjit-stats\"\n");
	assert_contains(rig.output,
			"  counters:\n    compile_time_ns: {value: 2000000, change: 2000000}\n"
			"    \"no\": {value: 1, change: 1}\n- pid: 102\n");
	assert_contains(rig.output, "  counters: null\n  counters_reason: ");
}

static void test_the_page_names_a_code_gc_that_discarded_a_compilation(void **state)
{
	(void)state;
	begin_empty();
	EMIT(start, .rate_hz = 100, .compiles = TEXT("*"));
	add_process("app", NULL);
	EMIT(compile, .id = 1, .thread = 1, .stack = STACK(ruby("Cart#total", 3)));
	EMIT(compile_invalidated, .compile = 1, .process = 1, .kind = INVALIDATION_CODE_GC);
	finish();
	assert_contains(REPORT("html", 0), "\"invalidation\":\"code_gc\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_exits_counted_throughout_are_exact),
		REPORT_TEST(test_exits_counted_late_say_from_when),
		REPORT_TEST(test_a_sum_has_what_forks_inherited_once),
		REPORT_TEST(test_a_jit_that_could_not_be_read_is_not_off),
		REPORT_TEST(test_a_pause_in_counting_lowers_the_coverage),
		REPORT_TEST(test_lost_exits_or_a_damaged_recording_are_not_exact),
		REPORT_TEST(test_exits_are_null_with_a_reason_unless_they_were_counted),
		REPORT_TEST(test_a_merged_count_is_exact_only_if_every_jit_was_counted),
		REPORT_TEST(test_derived_stats_follow_their_formulas),
		REPORT_TEST(test_the_ratio_is_null_without_interpreted_instructions),
		REPORT_TEST(test_a_ratio_never_mixes_processes_that_keep_different_counters),
		REPORT_TEST(test_zjit_has_a_ratio_of_its_own),
		REPORT_TEST(test_a_counter_that_is_withdrawn_loses_its_old_value),
		REPORT_TEST(test_without_the_flag_families_come_from_the_instructions),
		REPORT_TEST(test_a_change_counts_from_zero_only_for_a_new_vm),
		REPORT_TEST(test_stats_are_yaml_with_values_changes_and_reasons),
		REPORT_TEST(test_the_page_names_a_code_gc_that_discarded_a_compilation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
