/* A made-up process under a real window plan, whose reports go to the real estimate. */
#pragma once

#include <math.h>
#include <stdlib.h>

#include "analysis/exits/exit_estimate.h"
#include "trace/features/exits/window_plan.h"

#define SHARE 0.01
#define SAMPLE_NS (NS_PER_S / 99.0)
#define NS_PER_BURST_EXIT 50.0
#define INTERPRETER_SHARE 0.3 /* of that */
#define INSNS_PER_EXIT 12
#define STEP_COST_NS (100.0 * NS_PER_US)
#define OPEN_STEP_NS (2.0 * NS_PER_MS)

struct program {
	double seconds;
	double steady;			   /* exits a second */
	double busy, period_s, busy_share; /* and more of them, in a part of each period */
	double burst, bursts_apart_s;	   /* and so many at once */
	double hit_ns, earning;		   /* 3 us and 1 if they are left out */
	double barred_from_s; /* it can have no probes from then on, and has no exits */
	bool lacks_insns, has_run_long;
};

struct simulation {
	struct program program;
	double offset_ns, own_ns, probe_ns, next_sample_ns, interpreter_samples;
	struct window_plan plan;
	double limit_ns;
	struct window_tally all, older, newer;
	double seen[KEPT_WEIGHTS]; /* by sample, since the last report */

	struct window_totals totals;
	struct sample_sums exits;
};

/* How much of the time up to `ns` lay in the first `length_ns` of a period. */
static inline double time_in_phase(double ns, double period_s, double length_ns)
{
	double period_ns = period_s * NS_PER_S;

	return period_s ? floor(ns / period_ns) * length_ns + fmin(fmod(ns, period_ns), length_ns)
			: 0;
}

static inline double time_in_bursts(const struct simulation *run, double own_ns)
{
	return time_in_phase(own_ns + run->offset_ns, run->program.bursts_apart_s,
			     run->program.burst * NS_PER_BURST_EXIT);
}

static inline double exits_until(const struct simulation *run, double own_ns)
{
	const struct program *program = &run->program;
	double busy_ns;

	if (program->barred_from_s)
		own_ns = fmin(own_ns, program->barred_from_s * NS_PER_S);
	busy_ns = time_in_phase(own_ns + run->offset_ns, program->period_s,
				program->busy_share * program->period_s * NS_PER_S);
	return floor((program->steady * own_ns + program->busy * busy_ns) / NS_PER_S +
		     time_in_bursts(run, own_ns) / NS_PER_BURST_EXIT);
}

static inline double true_exits(const struct simulation *run)
{
	return exits_until(run, run->own_ns) - exits_until(run, 0);
}

static inline void open_window(struct simulation *run, enum window_kind kind)
{
	run->limit_ns = window_plan__allowance(&run->plan, kind);
	run->all = run->older = run->newer = (struct window_tally){ 0 };
	window_plan__open(&run->plan, kind);
}

static inline void tend_window(struct simulation *run)
{
	struct window_tally all = run->all, from = run->older;
	struct window_tally end = { all.wall_ns - from.wall_ns, all.probe_ns - from.probe_ns,
				    all.hits - from.hits, all.exits - from.exits };
	struct window_plan *plan = &run->plan;
	enum window_kind due;

	if (plan->open && all.probe_ns >= run->limit_ns)
		run->limit_ns = all.probe_ns + window_plan__allowance(plan, plan->open);
	if (plan->open && all.probe_ns >= run->limit_ns)
		window_plan__close(plan, &all, &end);
	else if (plan->open && window_plan__is_over(plan))
		window_plan__close(plan, &all, NULL);
	due = window_plan__due(plan);
	plan->is_barred =
		run->program.barred_from_s && run->own_ns >= run->program.barred_from_s * NS_PER_S;
	if (due && !plan->is_barred)
		open_window(run, due);
}

static inline void run_for(struct simulation *run, double ns)
{
	double before = exits_until(run, run->own_ns), exits, cost_ns;
	enum window_kind open = run->plan.open;

	while (exits = exits_until(run, run->own_ns + ns) - before,
	       cost_ns = open ? exits * run->program.hit_ns : 0, cost_ns > STEP_COST_NS)
		ns /= 2;
	window_plan__advance(
		&run->plan,
		(struct stretch){ ns + cost_ns, ns + cost_ns, cost_ns,
				  run->program.lacks_insns ? NAN : exits * INSNS_PER_EXIT },
		true);
	run->own_ns += ns;
	run->probe_ns += cost_ns;
	if (!open)
		return;
	run->seen[open == WINDOW_SAMPLE ? run->plan.sample : 0] += exits;
	run->all =
		(struct window_tally){ run->all.wall_ns + ns + cost_ns, run->all.probe_ns + cost_ns,
				       run->all.hits + exits, run->all.exits + exits };
	if (run->all.probe_ns - run->newer.probe_ns >= run->limit_ns / 4) {
		run->older = run->newer;
		run->newer = run->all;
	}
}

static inline void take_sample(struct simulation *run)
{
	run->next_sample_ns += SAMPLE_NS;
	run->interpreter_samples +=
		INTERPRETER_SHARE * run->program.steady * NS_PER_BURST_EXIT / NS_PER_S;
	if (time_in_bursts(run, run->own_ns + 1) == time_in_bursts(run, run->own_ns))
		return;
	run->interpreter_samples += INTERPRETER_SHARE;
	if (window_plan__may_glance(&run->plan))
		open_window(run, WINDOW_GLANCE);
}

static inline void report(struct simulation *run)
{
	struct event_exit_windows event = window_plan__report(&run->plan);
	struct window_totals *totals = &run->totals;

	window_totals__add(totals, &event, (uint64_t)(run->own_ns + NS_PER_MS));
	for (uint32_t i = 0; i < KEPT_WEIGHTS; i++) {
		if (run->seen[i])
			sample_sums__add(
				&run->exits, run->seen[i],
				weighed__of(run->seen[i], window_plan__weight(&run->plan, i)),
				totals->group);
		run->seen[i] = 0;
	}
}

static inline struct simulation simulate(struct program program, uint64_t seed)
{
	struct simulation run = { .program = program, .next_sample_ns = SAMPLE_NS };

	window_plan__init(&run.plan, seed * 0x9e3779b97f4a7c15, false);
	budget__init(&run.plan.budget, SHARE);
	run.plan.has_run_long = program.has_run_long;
	run.plan.budget.earning = program.earning ?: 1;
	run.program.hit_ns = program.hit_ns ?: 3 * NS_PER_US;
	run.offset_ns = erand48(run.plan.random) * 10 * NS_PER_S;
	for (double until_ns = NS_PER_S; until_ns <= program.seconds * NS_PER_S;) {
		double ns = fmin(until_ns, run.next_sample_ns) - run.own_ns;

		tend_window(&run);
		if (run.plan.open || !run.plan.is_barred)
			ns = fmin(ns, fmin(window_plan__wait(&run.plan),
					   run.plan.open ? OPEN_STEP_NS : ns));
		run_for(&run, ns + 1);
		if (run.own_ns >= run.next_sample_ns)
			take_sample(&run);
		if (run.own_ns >= until_ns) {
			report(&run);
			until_ns += NS_PER_S;
		}
	}
	return run;
}

static inline struct figure estimate_of(const struct simulation *run)
{
	double samples = figure__count(run->interpreter_samples, MARGIN_95).high;
	struct exit_doubt doubt = { 0 };
	struct exit_sum sum = { 0 };

	exit_sum__add(&sum, &run->totals, &run->exits);
	exit_doubt__add(&doubt, &run->totals, &run->exits, samples * SAMPLE_NS);
	return exit_sum__figure(sum, &doubt, MARGIN_95);
}
