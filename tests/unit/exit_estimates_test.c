/* What reports make of the exits that windows saw. */
#include "report_support.h"

#define SECONDS 10
#define EXITS "processes.0.exits"

struct watched {
	uint64_t slots;	   /* one of which the probes saw */
	uint64_t exits[2]; /* that they saw in each second, at two sites */
	uint64_t vm_count; /* in each second, if the VM keeps one */
	bool bursts;
};

static void add_watched(struct watched watched)
{
	uint64_t process = add_process("app", NULL), counted_ns = NS_PER_S / watched.slots;
	uint64_t sites[] = { STACK(ruby("later", 9)), STACK(ruby("earlier", 2)) };

	EMIT(exit_counting, .process = process, .counting = true);
	EMIT(exit_counting, .process = process, .reason = TEXT("over budget"));
	for (uint64_t second = 0; second <= SECONDS; second++) {
		if (watched.vm_count) {
			EMIT(stats_reading, .process = process);
			add_stat(process, "exit_opt_plus", second * watched.vm_count);
		}
		if (!second)
			continue;
		EMIT(exit_windows, .process = process, .counted_cpu_ns = counted_ns,
		     .skipped_cpu_ns = NS_PER_S - counted_ns, .windows = 3,
		     .burst_windows = watched.bursts);
		add_samples(process, sites[0], PLACE_INTERPRETER, 100);
		for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
			if (watched.exits[i])
				add_exits(process, sites[i], "opt_plus", watched.exits[i]);
	}
}

static void record(struct watched watched)
{
	begin(false);
	add_watched(watched);
	finish();
}

static void test_steady_windows_give_a_total_and_ranked_sites(void **state)
{
	(void)state;
	record((struct watched){ .slots = 10, .exits = { 30, 10 } });
	assert_json(EXITS ".total", "4000");
	assert_json(EXITS ".ranked", "true");
	assert_json(EXITS ".sites.0.count", "3000");
	assert_in_range(strtoul(json_at(EXITS ".interval.0"), NULL, 10), 2400, 3700);
	assert_in_range(strtoul(json_at(EXITS ".interval.1"), NULL, 10), 4300, 6800);
	assert_contains(REPORT("exits", 0), "   1. 3,000 exits (75.0%; ");
}

static void test_bursts_give_no_total_and_no_ranks(void **state)
{
	(void)state;
	record((struct watched){ .slots = 10, .exits = { 30, 10 }, .bursts = true });
	assert_json(EXITS ".total", "null");
	assert_json(EXITS ".ranked", "false");
	assert_contains(REPORT("exits", 0), "Not Ranked (with 95% intervals)\n    - at least 100 ");
	assert_lacks(rig.output, "75.0%");
}

static void test_sites_are_scaled_to_the_count_of_the_vm(void **state)
{
	(void)state;
	record((struct watched){ .slots = 10, .exits = { 30, 10 }, .vm_count = 480 });
	assert_json(EXITS ".interval", "[4800,4800]");
	assert_json(EXITS ".total_from_vm", "true");
	assert_json(EXITS ".sites.0.count", "3600");
}

static void test_a_count_of_the_vm_that_the_windows_missed_is_at_no_site(void **state)
{
	(void)state;
	record((struct watched){ .slots = 10, .exits = { 3, 1 }, .vm_count = 100000 });
	assert_json(EXITS ".total", "1000000");
	assert_json(EXITS ".ranked", "false");
	assert_json(EXITS ".sites.0.count", "30");
	assert_json(EXITS ".sites.0.interval.1", "1000000");
	assert_contains(REPORT("exits", 0), "Not Ranked");
	assert_lacks(rig.output, "100.0%  opt_plus");
}

static void test_a_well_watched_process_does_not_hide_one_that_was_hardly_seen(void **state)
{
	(void)state;
	begin(false);
	add_watched((struct watched){ .slots = 1000 });
	add_watched((struct watched){ .slots = 2, .exits = { 15 } });
	finish();
	assert_json(EXITS ".total", "null");
	assert_json("processes.1.exits.total", "300");
	assert_contains(REPORT("exits", .group_by = LABEL_NONE), "At least 150 side exits");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_steady_windows_give_a_total_and_ranked_sites),
		REPORT_TEST(test_bursts_give_no_total_and_no_ranks),
		REPORT_TEST(test_sites_are_scaled_to_the_count_of_the_vm),
		REPORT_TEST(test_a_count_of_the_vm_that_the_windows_missed_is_at_no_site),
		REPORT_TEST(test_a_well_watched_process_does_not_hide_one_that_was_hardly_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
