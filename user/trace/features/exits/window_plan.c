#include "trace/features/exits/window_plan.h"

#include <math.h>
#include <stdlib.h>

/* Putting probes in and taking them out costs the process a few page faults and TLB flushes. */
#define WINDOW_COST_NS (70.0 * NS_PER_US)
/* rbloupe's own work on a window is about half of this, and should not outweigh the probes'. */
#define USUAL_COST_NS (1000.0 * NS_PER_US)
#define LIGHT_LOAD 0.02
/* With this many windows to go on, a heavier load has the longer ones too. */
#define ENOUGH_WINDOWS 6
#define MODERATE_LOAD 0.05
#define SHORTEST_PERIOD_NS (100.0 * NS_PER_MS)
#define LONGEST_PERIOD_NS (2000.0 * NS_PER_MS)
#define SHORTEST_WINDOW_NS (2.0 * NS_PER_MS)
/* The CPU clock of a running process lags by up to a tick, so less time than this says little. */
#define MEASURABLE_NS (20.0 * NS_PER_MS)
#define GLANCE_NS (1.0 * NS_PER_MS)
#define TRIAL_NS (2.0 * NS_PER_MS)
#define PERIODS_OF_REST 4 /* after a glance that has found its burst */
/* After one that has not, where the VM's count of instructions would show a burst anyway. */
#define PERIODS_OF_TRUST 16

/*
 * A process that has long been running may be exiting too steadily for an exact count to last. Its
 * credit then goes further in samples, which walk few exits. A heavier load may be a short burst.
 */
#define FIRST_LOOK_NS (50.0 * NS_PER_MS)
#define HOPELESS_SHARES 2
#define BURST_LOAD 0.15

#define REVISED_INCOME 2 /* times that of the plan */

#define FADING 0.8
#define HEAVY_SHARE 0.5
/* From this share of a window on, the error in the probes' cost shows in the process's own time. */
#define SLOWED_SHARE 0.2
#define LEAST_TRUE_COST 0.75
#define MOST_TRUE_COST 1.6
#define LEAST_NS_PER_HIT 10
#define MOST_HITS_PER_EXIT 8 /* where exits are what makes a window heavy */

static double clamp(double value, double least, double most)
{
	return fmin(fmax(value, least), most);
}

static void add(struct stretch *sum, struct stretch stretch)
{
	sum->wall_ns += stretch.wall_ns;
	sum->cpu_ns += stretch.cpu_ns;
	sum->probe_ns += stretch.probe_ns;
	sum->insns += stretch.insns;
}

void window_plan__init(struct window_plan *plan, uint64_t seed, bool interrupted)
{
	*plan = (struct window_plan){ .interrupted = interrupted, .pace = 1, .slots = 1 };
	memcpy(plan->random, &seed, sizeof(plan->random));
}

static bool is_counting(enum window_kind kind)
{
	return kind == WINDOW_WHOLE || kind == WINDOW_SAMPLE;
}

/* A glance goes on for as long as the probes take much more of the time than they usually do. */
static double look_used(const struct window_plan *plan, struct stretch stretch)
{
	double unusual = clamp(3 * plan->load / (1 + plan->load), 0.15, HEAVY_SHARE);

	return stretch.wall_ns - (plan->open == WINDOW_GLANCE ? stretch.probe_ns / unusual : 0);
}

void window_plan__advance(struct window_plan *plan, struct stretch stretch, bool jit_is_on)
{
	double own_ns = stretch.cpu_ns - stretch.probe_ns;

	budget__settle(&plan->budget, own_ns, stretch.probe_ns);
	add(&plan->paced, stretch);
	plan->pool.probe_ns += (uint64_t)stretch.probe_ns;
	plan->left_ns -= (stretch.wall_ns - stretch.probe_ns) * plan->pace;
	plan->look_left_ns = fmin(plan->look_left_ns - look_used(plan, stretch), TRIAL_NS);
	plan->rest_ns -= own_ns;
	if (!jit_is_on)
		return;
	plan->lacks_insns |= isnan(stretch.insns);
	if (is_counting(plan->open)) {
		add(&plan->unreported, stretch);
		return;
	}
	add(&plan->gap, stretch);
	plan->untold_gap_ns += own_ns;
	plan->pool.barred_cpu_ns += plan->is_barred ? (uint64_t)fmax(own_ns, 0) : 0;
	plan->pool.unwatched_insns += isnan(stretch.insns) ? 0 : (uint64_t)stretch.insns;
	plan->interrupted |= stretch.cpu_ns > 0;
}

/* By the wall clock. In a storm of exits, nothing may seem to be left. */
static double unslowed_ns(double wall_ns, double probe_ns)
{
	return fmax(wall_ns - probe_ns, probe_ns / 10);
}

/* The interpreter's progress tells the process's own time where the probes take much of it. */
static double correction_of(const struct window_plan *plan, const struct stretch *part)
{
	double wall_ns = part->wall_ns, probe_ns = part->probe_ns;
	double by_insns_ns = part->insns / plan->insns_pace;

	if (probe_ns <= SLOWED_SHARE * wall_ns || !isfinite(by_insns_ns))
		return 1;
	return clamp(by_insns_ns, fmax(wall_ns - MOST_TRUE_COST * probe_ns, probe_ns / 1000),
		     unslowed_ns(wall_ns, LEAST_TRUE_COST * probe_ns)) /
	       unslowed_ns(wall_ns, probe_ns);
}

/* `unseen_ns` is what was left of a sample that has been cut short. */
static void pool_window(struct window_plan *plan, double unseen_ns)
{
	struct stretch part = plan->unreported;
	double by_clock_ns = part.cpu_ns - part.probe_ns, planned_ns = by_clock_ns, own_ns;

	plan->unreported = (struct stretch){ 0 };
	if (plan->open == WINDOW_SAMPLE && part.wall_ns < MEASURABLE_NS)
		planned_ns = unslowed_ns(part.wall_ns, part.probe_ns) * plan->pace;
	planned_ns = fmax(planned_ns, part.probe_ns / 10);
	own_ns = ceil(planned_ns * (plan->open == WINDOW_SAMPLE ? correction_of(plan, &part) : 1));
	plan->window_ns += planned_ns;
	plan->untold_gap_ns += by_clock_ns - own_ns;
	plan->pool.counted_cpu_ns += (uint64_t)own_ns;
	if (plan->open == WINDOW_WHOLE) {
		plan->pool.whole_cpu_ns += (uint64_t)own_ns;
	} else if (own_ns > 0) {
		/* A report may have taken most of the window, and the rest must not stand in alone.
		 */
		double stands_ns = planned_ns * (1 + unseen_ns / plan->window_ns);
		double weight = fmax(stands_ns * plan->slots / own_ns, 1);

		plan->weights[plan->sample] = (float)weight;
		plan->pool.skipped_cpu_ns += (uint64_t)((weight - 1) * own_ns);
		plan->pool.expected_insns +=
			isnan(part.insns) ? 0 : (uint64_t)((weight - 1) * part.insns);
	}
}

uint8_t window_plan__next_sample(const struct window_plan *plan)
{
	return plan->sample % (KEPT_WEIGHTS - 1) + 1;
}

double window_plan__weight(const struct window_plan *plan, uint32_t sample)
{
	return sample ? plan->reported_weights[sample % KEPT_WEIGHTS] : 1;
}

/* No window opens with less. */
static double least_balance(const struct window_plan *plan)
{
	return budget__reserve(&plan->budget) / 3;
}

/* Samples and glances may overdraw it a little: what they look for does not wait. */
static double sample_funds(const struct window_plan *plan)
{
	return plan->budget.balance_ns + budget__reserve(&plan->budget) / 2;
}

/* Where the probes cost little, longer windows see as much for less of rbloupe's own work. */
static double usual_period(const struct window_plan *plan)
{
	double income = budget__income(&plan->budget);
	double light = plan->windows < ENOUGH_WINDOWS ? LIGHT_LOAD : MODERATE_LOAD;
	double long_ns = plan->load < light ? fmin(2 * USUAL_COST_NS / income, NS_PER_S) : 0;

	return clamp(fmax(USUAL_COST_NS / income, long_ns), SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS);
}

/* It spends more than its income while it has more than its reserve, and less while it has less. */
static void choose_period(struct window_plan *plan)
{
	const struct budget *budget = &plan->budget;
	double income = budget__income(budget), reserve_ns = budget__reserve(budget);
	double period_ns = usual_period(plan);
	double cost_ns =
		income * period_ns * clamp(0.7 + 0.5 * budget->balance_ns / reserve_ns, 0.3, 2);
	double load = fmin(plan->load, USUAL_COST_NS / SHORTEST_WINDOW_NS);
	double length_ns = fmax(cost_ns - WINDOW_COST_NS, cost_ns / 2) / load;
	double slots = period_ns / length_ns;

	plan->planned_income = income;
	plan->slots = slots <= 1 ? 1 : fmax(round(slots), 2);
	/* A window should outlast the busiest time that there has been of late. */
	length_ns = clamp(reserve_ns / plan->peak_load, length_ns / 3, length_ns);
	plan->length_ns = slots <= 1 ? 0 : fmax(length_ns, SHORTEST_WINDOW_NS);
}

/*
 * The next period begins after `wait_ns`, and its window is in any of its slots. So each moment has
 * the same chance of being seen, whatever the windows before have met.
 */
static void place_window(struct window_plan *plan, double wait_ns)
{
	double slot = floor(erand48(plan->random) * plan->slots);

	plan->left_ns = wait_ns + slot * plan->length_ns;
	plan->after_ns = (plan->slots - 1 - slot) * plan->length_ns;
}

enum window_kind window_plan__due(struct window_plan *plan)
{
	bool is_whole = plan->slots == 1;
	double lacking_ns =
		least_balance(plan) - (is_whole ? plan->budget.balance_ns : sample_funds(plan));

	if (plan->open || plan->left_ns > 0)
		return WINDOW_NONE;
	if (lacking_ns <= 0)
		return is_whole ? WINDOW_WHOLE : WINDOW_SAMPLE;
	place_window(plan, fmax(lacking_ns / budget__income(&plan->budget), SHORTEST_WINDOW_NS));
	return WINDOW_NONE;
}

bool window_plan__may_glance(const struct window_plan *plan)
{
	return !plan->open && !plan->was_heavy && plan->rest_ns <= 0 &&
	       sample_funds(plan) >= least_balance(plan);
}

static bool is_hopeless(const struct window_plan *plan)
{
	const struct stretch *part = &plan->unreported;

	return part->cpu_ns > part->wall_ns / 2 && part->probe_ns < BURST_LOAD * part->cpu_ns &&
	       part->probe_ns > HOPELESS_SHARES * plan->budget.share * part->cpu_ns;
}

bool window_plan__is_over(struct window_plan *plan)
{
	if (window_plan__wait(plan) > 0)
		return false;
	plan->has_run_long = false;
	return plan->open != WINDOW_WHOLE || is_hopeless(plan);
}

double window_plan__wait(const struct window_plan *plan)
{
	if (plan->open == WINDOW_WHOLE)
		return plan->has_run_long ? fmax(FIRST_LOOK_NS - plan->unreported.wall_ns, 0)
					  : INFINITY;
	if (plan->open && plan->open != WINDOW_SAMPLE)
		return fmax(plan->look_left_ns, 0);
	return plan->left_ns > 0 ? plan->left_ns / plan->pace : 0;
}

double window_plan__allowance(const struct window_plan *plan, enum window_kind kind)
{
	double balance_ns = plan->budget.balance_ns, reserve_ns = budget__reserve(&plan->budget);

	if (plan->open)
		return kind == WINDOW_WHOLE && balance_ns > reserve_ns / 30 ? balance_ns : 0;
	if (kind == WINDOW_TRIAL)
		return fmin(reserve_ns, USUAL_COST_NS) / 2;
	if (kind != WINDOW_SAMPLE)
		return kind == WINDOW_WHOLE ? balance_ns
					    : clamp(balance_ns, least_balance(plan), reserve_ns);
	/* Where the probes take most of the time, the cost ends a window and not the clock. */
	return fmin(sample_funds(plan), plan->was_heavy ? USUAL_COST_NS : 1.5 * reserve_ns);
}

void window_plan__open(struct window_plan *plan, enum window_kind kind)
{
	plan->open = kind;
	budget__settle(&plan->budget, 0, WINDOW_COST_NS);
	plan->look_left_ns = kind == WINDOW_GLANCE ? GLANCE_NS : TRIAL_NS;
	if (!is_counting(kind))
		return;
	if (kind == WINDOW_SAMPLE) {
		plan->sample = window_plan__next_sample(plan);
		plan->weights[plan->sample] = (float)plan->slots;
	}
	plan->windows += plan->interrupted;
	plan->pool.windows += plan->interrupted;
	plan->left_ns = plan->length_ns;
	plan->window_ns = 0;
	plan->insns_pace = plan->gap.insns / plan->gap.cpu_ns;
	plan->gap = (struct stretch){ 0 };
}

static double period_of(const struct window_plan *plan)
{
	return plan->slots * plan->length_ns;
}

static bool is_heavy(const struct window_tally *tally)
{
	return tally->probe_ns > HEAVY_SHARE * tally->wall_ns;
}

static bool is_storm(const struct window_tally *tally)
{
	return is_heavy(tally) && tally->exits * MOST_HITS_PER_EXIT >= tally->hits;
}

static double rate_of(const struct window_tally *tally)
{
	return tally->exits /
	       fmax(tally->wall_ns - tally->probe_ns, tally->hits * LEAST_NS_PER_HIT);
}

static void learn_load(struct window_plan *plan, const struct window_tally *all)
{
	double own_ns = fmax(plan->window_ns, SHORTEST_WINDOW_NS);
	double load = all->probe_ns / own_ns;
	/* While the count is exact every exit is walked, so that says little of what is to come. */
	double weight_ns = fmin(own_ns, plan->interrupted ? LONGEST_PERIOD_NS : SHORTEST_WINDOW_NS);

	plan->load_weight_ns = FADING * plan->load_weight_ns + weight_ns;
	plan->load += (load - plan->load) * weight_ns / plan->load_weight_ns;
	plan->peak_load = fmax(sqrt(FADING) * plan->peak_load, load);
	plan->was_heavy = is_heavy(all);
}

/* What used up the budget may go on into the gap, for which calmer windows do not stand. */
static void doubt_gap(struct window_plan *plan, const struct window_tally *all,
		      const struct window_tally *end)
{
	double usual = is_counting(plan->open) ? rate_of(all) : 0;

	if (is_storm(end))
		plan->pool.burst_windows++;
	else if (end->exits > 0)
		plan->pool.doubtful_exits += (uint64_t)(fmax(rate_of(end) - usual, 0) *
							fmax(plan->left_ns, period_of(plan)));
}

void window_plan__close(struct window_plan *plan, const struct window_tally *all,
			const struct window_tally *end)
{
	if (is_counting(plan->open)) {
		/* The rest would have been alike, unless an unusual storm has cut it. */
		pool_window(plan, end && (plan->was_heavy || !is_storm(end))
					  ? fmax(plan->left_ns, 0)
					  : 0);
		plan->pool.heavy_windows += is_storm(all);
		learn_load(plan, all);
		choose_period(plan);
		place_window(plan, plan->open == WINDOW_SAMPLE
					   ? fmax(plan->after_ns + plan->left_ns, 0)
					   : 0);
	}
	if (end && plan->open != WINDOW_TRIAL)
		doubt_gap(plan, all, end);
	if (end && plan->open == WINDOW_GLANCE)
		plan->rest_ns = PERIODS_OF_REST * period_of(plan);
	else if (plan->open == WINDOW_GLANCE && !plan->lacks_insns)
		plan->rest_ns = PERIODS_OF_TRUST * period_of(plan);
	plan->open = WINDOW_NONE;
	plan->has_run_long = false;
}

static void update_pace(struct window_plan *plan)
{
	if (plan->paced.wall_ns < MEASURABLE_NS)
		return;
	plan->pace = plan->paced.cpu_ns / plan->paced.wall_ns;
	plan->paced.cpu_ns *= FADING;
	plan->paced.wall_ns *= FADING;
}

/* A plan that was made on a much smaller income would keep the probes out for seconds. */
static void revise_plan(struct window_plan *plan)
{
	if (plan->open || plan->slots == 1 ||
	    budget__income(&plan->budget) < REVISED_INCOME * plan->planned_income)
		return;
	choose_period(plan);
	place_window(plan, 0);
}

struct event_exit_windows window_plan__report(struct window_plan *plan)
{
	struct event_exit_windows report;
	double gap_ns;

	if (is_counting(plan->open))
		pool_window(plan, 0);
	memcpy(plan->reported_weights, plan->weights, sizeof(plan->weights));
	update_pace(plan);
	revise_plan(plan);
	report = plan->pool;
	gap_ns = plan->interrupted ? floor(fmax(plan->untold_gap_ns, 0)) : 0;
	/* A reader may stop at any second, and must know all the time up to there. */
	report.pending_cpu_ns = (int64_t)gap_ns - (int64_t)report.skipped_cpu_ns;
	report.has_insns = !plan->lacks_insns;
	plan->untold_gap_ns -= gap_ns;
	plan->lacks_insns = false;
	plan->pool = (struct event_exit_windows){ 0 };
	return report;
}
