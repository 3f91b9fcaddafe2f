/*
 * What one process's probes may cost: it earns a share of its own CPU time, and they spend that.
 * This is the arithmetic alone. window_plan.h decides what to spend it on.
 */
#pragma once

#include "util/common.h"

/* The parts of a process's budget that these may have. The exit probes get what they leave. */
#define INVALIDATIONS_PART 0.25
#define WAITS_PART 0.4
#define ALLOCATIONS_PART 0.9 /* half of it beside waits */

/*
 * Traps are timed in a tight loop. In Rails, cache and branch misses double their cost, which adds
 * this much to that of a whole hit.
 */
#define COST_MARGIN 1.3

/* What a process earns with each sample, for probes that may have this share of its time. */
static inline uint64_t budget__income_of_sample(double share, unsigned int rate_hz)
{
	return (uint64_t)(share * NS_PER_S / rate_hz) + 1;
}

/* Amounts are nanoseconds of the probes' time as it is measured, which is less than they cost. */
struct budget {
	double share;
	double earning; /* the part of that which it gets now; what it may save stays whole */
	double balance_ns;
	double for_forks_ns;
};

/* It starts with all that it may save, or a script's start-up alone would end its exact count. */
void budget__init(struct budget *budget, double share);

/*
 * The forks of one process pass their savings on through it, so that short jobs cannot each start
 * anew, and between them still earn a window now and then. `parent` may be NULL.
 */
void budget__init_fork(struct budget *budget, struct budget *parent, double share);
void budget__end_fork(struct budget *budget, struct budget *parent);

void budget__settle(struct budget *budget, double own_ns, double spent_ns);

/* What it earns for each nanosecond of its own time. */
double budget__income(const struct budget *budget);
/* The balance that it should keep, for the unforeseen. */
double budget__reserve(const struct budget *budget);
