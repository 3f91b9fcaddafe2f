/* The budget, the plan of windows and the estimate, together on made-up processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "window_simulation.h"

#define RUNS 40

struct outcome {
	int inside, totals, wrong_by_two;
	double bias;
};

static struct outcome repeat(struct program program)
{
	struct outcome outcome = { 0 };

	for (int seed = 1; seed <= RUNS; seed++) {
		struct simulation run = simulate(program, seed);
		struct figure figure = estimate_of(&run);
		double truth = true_exits(&run);

		outcome.inside += figure.interval[0] <= truth && truth <= figure.interval[1];
		outcome.totals += figure__is_narrow(figure);
		outcome.wrong_by_two += figure__is_narrow(figure) &&
					(figure.value > 2 * truth || truth > 2 * figure.value);
		outcome.bias += figure.value / truth / RUNS;
	}
	return outcome;
}

static void a_long_runner_gives_up_an_exact_count_early_only_if_it_cannot_last(void **state)
{
	struct program program = { .seconds = 3, .steady = 1500, .has_run_long = true };

	(void)state;
	assert_false(simulate(program, 1).plan.interrupted);
	program.steady = 10000;
	assert_in_range(simulate(program, 1).totals.whole_ns, 40 * NS_PER_MS, 60 * NS_PER_MS);
	program.has_run_long = false;
	assert_true(simulate(program, 1).totals.whole_ns > 200 * NS_PER_MS);
}

static void probes_that_fit_never_come_out(void **state)
{
	struct simulation run = simulate((struct program){ .seconds = 30, .steady = 1500 }, 1);

	(void)state;
	assert_false(run.plan.interrupted);
	assert_int_equal(run.totals.windows, 0);
	assert_int_equal(run.exits.seen, true_exits(&run));
}

static void every_load_keeps_the_budget_and_accounts_for_all_of_the_time(void **state)
{
	static const double rates[] = { 7e3, 3e4, 1.5e5, 1e6, 2e7 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct simulation run =
			simulate((struct program){ .seconds = 30, .steady = rates[i] }, i + 1);

		assert_in_range(run.probe_ns, run.own_ns / 200, run.own_ns / 100);
		assert_in_range(window_totals__own_ns(&run.totals), run.own_ns - NS_PER_MS,
				run.own_ns + NS_PER_MS);
		assert_true(run.totals.windows > 30);
		assert_int_equal(run.totals.heavy_windows > 0, rates[i] > 5e5);
	}
}

static void probes_get_only_the_part_that_sampling_leaves(void **state)
{
	struct program program = { .seconds = 100, .steady = 1e5 };
	double whole = simulate(program, 1).probe_ns;

	(void)state;
	program.earning = 0.25;
	assert_in_range(simulate(program, 1).probe_ns, whole / 5, whole * 3 / 10);
}

static void steady_and_periodic_programs_get_a_fair_total(void **state)
{
	static const struct program programs[] = {
		{ .steady = 5000 },
		{ .steady = 60000, .lacks_insns = true },
		{ .steady = 1e7 },
		{ .busy = 25000, .period_s = 1, .busy_share = 0.5, .lacks_insns = true },
		{ .busy = 25000, .period_s = 0.25, .busy_share = 0.5 },
		{ .burst = 300, .bursts_apart_s = 0.02 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct program program = programs[i];
		struct outcome outcome;

		program.seconds = 30;
		program.earning = 0.5;
		outcome = repeat(program);
		assert_in_range(outcome.inside, RUNS * 9 / 10, RUNS);
		assert_int_equal(outcome.totals, RUNS);
		assert_int_equal(outcome.wrong_by_two, 0);
		assert_in_range(100 * outcome.bias, 93, 107);
	}
}

static void a_program_that_is_seldom_busy_gets_a_wide_interval(void **state)
{
	struct outcome outcome = repeat((struct program){
		.seconds = 30, .busy = 25000, .period_s = 1, .busy_share = 0.2, .earning = 0.5 });

	(void)state;
	assert_in_range(outcome.inside, RUNS * 9 / 10, RUNS);
	assert_in_range(outcome.totals, 1, RUNS - 1);
	assert_int_equal(outcome.wrong_by_two, 0);
}

static void windows_do_not_stand_for_a_time_in_which_there_could_be_none(void **state)
{
	(void)state;
	for (int lacks_insns = 0; lacks_insns <= 1; lacks_insns++) {
		struct outcome outcome = repeat((struct program){ .seconds = 50,
								  .steady = 60000,
								  .barred_from_s = 30,
								  .lacks_insns = lacks_insns });

		assert_int_equal(outcome.inside, RUNS);
		assert_int_equal(outcome.totals, 0);
	}
}

/* In a few runs, so many windows of a short run meet its busy times as to double the estimate. */
static void lucky_windows_give_no_total(void **state)
{
	struct program program = { .seconds = 8,
				   .busy = 7000,
				   .period_s = 1,
				   .busy_share = 0.2,
				   .earning = 0.4,
				   .hit_ns = 8000 };
	int lucky = 0;

	(void)state;
	for (int seed = 1; seed <= 1200; seed++) {
		struct simulation run;

		program.lacks_insns = seed % 2;
		run = simulate(program, (seed + 1) / 2);
		if (estimate_of(&run).value < 1.9 * true_exits(&run))
			continue;
		lucky++;
		assert_false(figure__is_narrow(estimate_of(&run)));
	}
	assert_true(lucky > 0);
}

static void bursts_between_the_windows_take_the_total_away(void **state)
{
	static const struct program programs[] = {
		{ .burst = 20000, .bursts_apart_s = 0.25, .lacks_insns = true },
		{ .steady = 60000, .burst = 250000, .bursts_apart_s = 2, .lacks_insns = true },
		{ .steady = 5000, .burst = 250000, .bursts_apart_s = 2, .lacks_insns = true },
		/* Samples mostly miss these. */
		{ .steady = 10000, .burst = 40000, .bursts_apart_s = 2 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct program program = programs[i];
		struct outcome outcome;

		program.seconds = 8;
		outcome = repeat(program);
		assert_int_equal(outcome.inside, RUNS);
		assert_int_equal(outcome.totals, 0);
	}
}

static void a_long_quiet_time_saves_up_only_a_little(void **state)
{
	struct budget budget;

	(void)state;
	budget__init(&budget, SHARE);
	budget__settle(&budget, 3600.0 * NS_PER_S, 0);
	assert_in_range(budget.balance_ns, 1, 10 * NS_PER_MS);
}

static struct window_plan new_plan(void)
{
	struct window_plan plan;

	window_plan__init(&plan, 1, false);
	budget__init(&plan.budget, SHARE);
	return plan;
}

static void time_with_the_jit_off_is_no_gap(void **state)
{
	struct window_plan plan = new_plan();

	(void)state;
	window_plan__advance(&plan, (struct stretch){ NS_PER_S, NS_PER_S, 0, 0 }, false);
	assert_false(plan.interrupted);
	assert_int_equal(window_plan__report(&plan).pending_cpu_ns, 0);
}

static struct event_exit_windows after_cut(struct window_tally end)
{
	struct window_tally all = { 200.0 * NS_PER_MS, 6.0 * NS_PER_MS, 2000, 2000 };
	struct window_plan plan = new_plan();

	window_plan__open(&plan, WINDOW_WHOLE);
	window_plan__advance(&plan, (struct stretch){ all.wall_ns, all.wall_ns, all.probe_ns, 0 },
			     true);
	window_plan__close(&plan, &all, &end);
	return window_plan__report(&plan);
}

static void only_a_burst_of_exits_marks_the_window_that_it_closes(void **state)
{
	struct window_tally burst = { 2.0 * NS_PER_MS, 1.5 * NS_PER_MS, 500, 500 };
	struct window_tally steady = burst, faster = burst, other_hits = burst;

	(void)state;
	steady.wall_ns = 50.0 * NS_PER_MS;
	faster.wall_ns = 10.0 * NS_PER_MS;
	other_hits.exits = 0;
	assert_int_equal(after_cut(burst).burst_windows, 1);
	assert_int_equal(after_cut(other_hits).burst_windows, 0);
	assert_int_equal(after_cut(faster).burst_windows, 0);
	assert_true(after_cut(faster).doubtful_exits > 1000);
	assert_int_equal(after_cut(steady).doubtful_exits, 0);
}

static void a_short_window_is_timed_by_the_wall_clock_since_the_cpu_clock_lags(void **state)
{
	struct window_plan plan = new_plan();

	(void)state;
	plan.slots = 100;
	window_plan__open(&plan, WINDOW_SAMPLE);
	window_plan__advance(&plan, (struct stretch){ 2.1 * NS_PER_MS, 0, 0.1 * NS_PER_MS, 0 },
			     true);
	assert_in_range(window_plan__report(&plan).counted_cpu_ns, 2 * NS_PER_MS,
			2 * NS_PER_MS + 1);
	assert_int_equal(lround(window_plan__weight(&plan, plan.sample)), 100);
}

static void short_forks_keep_the_budget_between_them(void **state)
{
	const double jobs = 1000, job_ns = 10.0 * NS_PER_MS;
	struct window_plan job;
	struct budget parent;
	double probe_ns = 0;

	(void)state;
	budget__init(&parent, SHARE);
	for (int i = 0; i < jobs; i++) {
		double cost_ns = 0;

		window_plan__init(&job, i, true);
		budget__init_fork(&job.budget, &parent, SHARE);
		if (window_plan__due(&job))
			cost_ns = window_plan__allowance(&job, WINDOW_WHOLE);
		budget__settle(&job.budget, job_ns, cost_ns);
		budget__end_fork(&job.budget, &parent);
		probe_ns += cost_ns;
	}
	assert_in_range(probe_ns, jobs * job_ns / 400, jobs * job_ns / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_long_runner_gives_up_an_exact_count_early_only_if_it_cannot_last),
		cmocka_unit_test(probes_that_fit_never_come_out),
		cmocka_unit_test(every_load_keeps_the_budget_and_accounts_for_all_of_the_time),
		cmocka_unit_test(probes_get_only_the_part_that_sampling_leaves),
		cmocka_unit_test(steady_and_periodic_programs_get_a_fair_total),
		cmocka_unit_test(a_program_that_is_seldom_busy_gets_a_wide_interval),
		cmocka_unit_test(windows_do_not_stand_for_a_time_in_which_there_could_be_none),
		cmocka_unit_test(lucky_windows_give_no_total),
		cmocka_unit_test(bursts_between_the_windows_take_the_total_away),
		cmocka_unit_test(a_long_quiet_time_saves_up_only_a_little),
		cmocka_unit_test(time_with_the_jit_off_is_no_gap),
		cmocka_unit_test(only_a_burst_of_exits_marks_the_window_that_it_closes),
		cmocka_unit_test(
			a_short_window_is_timed_by_the_wall_clock_since_the_cpu_clock_lags),
		cmocka_unit_test(short_forks_keep_the_budget_between_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
