#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "trace/budget.h"

#define SHARE 0.01
#define STEP_NS (50 * NS_PER_US)

struct outcome {
	uint64_t own_ns, probe_ns;
	struct event_exit_windows sum;
};

static void add_report(struct outcome *outcome, struct event_exit_windows report)
{
	outcome->sum.counted_cpu_ns += report.counted_cpu_ns;
	outcome->sum.skipped_cpu_ns += report.skipped_cpu_ns;
	outcome->sum.unknown_cpu_ns += report.unknown_cpu_ns;
	outcome->sum.pending_cpu_ns += report.pending_cpu_ns;
	outcome->sum.windows += report.windows;
	outcome->sum.heavy_windows += report.heavy_windows;
}

/* Runs a process for `seconds`, whose probes cost `load` times its own time while they are in. */
static struct outcome simulate_earning(double load, uint64_t seconds, double earning)
{
	unsigned short random[3] = { 1, 2, 3 };
	struct outcome outcome = { 0 };
	struct budget budget;

	budget__init(&budget, SHARE);
	budget.earning = earning;
	while (outcome.own_ns < seconds * NS_PER_S) {
		uint64_t cost;

		if (!budget.armed && budget__allowance(&budget))
			budget__open(&budget);
		else if (budget.armed && !budget__allowance(&budget))
			budget__close(&budget, (struct window_end){ 0 }, erand48(random));
		cost = budget.armed ? (uint64_t)(load * STEP_NS) : 0;
		budget__spend(&budget, STEP_NS + cost, cost, true);
		outcome.own_ns += STEP_NS;
		outcome.probe_ns += cost;
		if (outcome.own_ns % NS_PER_S)
			continue;
		add_report(&outcome, budget__report(&budget, false));
		/* A recording may end after any report, and must account for all the time. */
		assert_int_equal(outcome.sum.counted_cpu_ns + outcome.sum.skipped_cpu_ns +
					 outcome.sum.unknown_cpu_ns + outcome.sum.pending_cpu_ns,
				 outcome.own_ns);
	}
	add_report(&outcome, budget__report(&budget, true));
	return outcome;
}

static struct outcome simulate(double load, uint64_t seconds)
{
	return simulate_earning(load, seconds, 1);
}

static void probes_get_only_the_part_that_sampling_leaves(void **state)
{
	uint64_t whole = simulate(0.5, 100).probe_ns;

	(void)state;
	assert_in_range(simulate_earning(0.5, 100, 0.25).probe_ns, whole / 5, whole * 3 / 10);
}

static void probes_that_fit_never_come_out(void **state)
{
	struct outcome outcome = simulate(0.005, 30);

	(void)state;
	assert_int_equal(outcome.sum.counted_cpu_ns, outcome.own_ns);
	assert_int_equal(outcome.sum.windows, 0);
}

static void every_load_keeps_the_budget_and_accounts_for_all_of_the_time(void **state)
{
	static const double loads[] = { 0.02, 0.1, 0.5, 3, 50 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct outcome outcome = simulate(loads[i], 30);
		const struct event_exit_windows *sum = &outcome.sum;

		assert_in_range(outcome.probe_ns, outcome.own_ns / 200, outcome.own_ns / 100);
		assert_int_equal(sum->counted_cpu_ns + sum->skipped_cpu_ns + sum->unknown_cpu_ns,
				 outcome.own_ns);
		assert_true(sum->windows > 30);
		assert_int_equal(sum->heavy_windows > 0, loads[i] > 1);
	}
}

static void a_long_quiet_time_saves_up_only_a_little(void **state)
{
	struct budget budget;

	(void)state;
	budget__init(&budget, SHARE);
	budget__open(&budget);
	budget__spend(&budget, 3600 * NS_PER_S, 0, true);
	assert_in_range(budget__allowance(&budget), 1, 20 * NS_PER_MS);
}

static void time_with_the_jit_off_is_no_gap(void **state)
{
	struct budget budget;

	(void)state;
	budget__init(&budget, SHARE);
	budget__spend(&budget, NS_PER_S, 0, false);
	assert_false(budget.interrupted);
	assert_int_equal(budget__report(&budget, true).unknown_cpu_ns, 0);
}

static uint64_t bursts_in(struct window_end end)
{
	struct budget budget;

	budget__init(&budget, SHARE);
	budget__open(&budget);
	budget__spend(&budget, 200 * NS_PER_MS, 4 * NS_PER_MS, true);
	budget__close(&budget, end, 0.5);
	return budget__report(&budget, true).burst_windows;
}

static void only_a_burst_of_exits_marks_the_window_that_it_closes(void **state)
{
	struct window_end burst = { .all_exits = 400, .exits = 40, .hits = 41, .ns = NS_PER_MS };
	struct window_end steady = burst, other_hits = burst;

	(void)state;
	steady.ns = 20 * NS_PER_MS;
	other_hits.hits = 200;
	assert_int_equal(bursts_in(burst), 1);
	assert_int_equal(bursts_in(steady), 0);
	assert_int_equal(bursts_in(other_hits), 0);
}

static uint64_t heavy_in(uint64_t wall_ns)
{
	struct budget budget;

	budget__init(&budget, SHARE);
	budget__open(&budget);
	budget__spend(&budget, 0, NS_PER_MS, true);
	budget__close(&budget, (struct window_end){ .all_ns = wall_ns }, 0.5);
	return budget__report(&budget, true).heavy_windows;
}

static void a_cpu_clock_that_lags_makes_no_window_heavy(void **state)
{
	(void)state;
	assert_int_equal(heavy_in(3 * NS_PER_MS), 0);
	assert_int_equal(heavy_in(NS_PER_MS), 1);
}

static void short_forks_keep_the_budget_between_them(void **state)
{
	const uint64_t jobs = 1000, job_ns = 10 * NS_PER_MS;
	struct budget parent, job;
	uint64_t probe_ns = 0;

	(void)state;
	budget__init(&parent, SHARE);
	for (uint64_t i = 0; i < jobs; i++) {
		uint64_t cost;

		budget__init_fork(&job, &parent, SHARE, 0.5);
		cost = budget__allowance(&job);
		budget__spend(&job, job_ns + cost, cost, true);
		budget__end_fork(&job, &parent);
		probe_ns += cost;
	}
	assert_in_range(probe_ns, jobs * job_ns / 400, jobs * job_ns / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probes_that_fit_never_come_out),
		cmocka_unit_test(every_load_keeps_the_budget_and_accounts_for_all_of_the_time),
		cmocka_unit_test(probes_get_only_the_part_that_sampling_leaves),
		cmocka_unit_test(a_long_quiet_time_saves_up_only_a_little),
		cmocka_unit_test(only_a_burst_of_exits_marks_the_window_that_it_closes),
		cmocka_unit_test(a_cpu_clock_that_lags_makes_no_window_heavy),
		cmocka_unit_test(short_forks_keep_the_budget_between_them),
		cmocka_unit_test(time_with_the_jit_off_is_no_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
