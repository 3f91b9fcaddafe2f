/*
 * Estimates a total from the exits that windows saw. The interval comes from how much the groups
 * of windows disagree, and any sign that they missed exits widens it.
 */
#pragma once

#include "analysis/figure.h"
#include "profile/window_totals.h"

/* Exits that were seen, an estimate of the rest, and its variance. Processes add up. */
struct exit_sum {
	double seen, beyond, variance;
};

void exit_sum__add(struct exit_sum *sum, const struct window_totals *totals,
		   const struct sample_sums *sums);

/* What is in doubt about all the side exits of some processes. A zeroed struct has none. */
struct exit_doubt {
	double seen, beyond;
	double weight;	/* the most that one more exit would stand for, in any of them */
	double freedom; /* the degrees of freedom of the variances */
	double variance, squares_by_freedom; /* to weigh those by */
	double slowed;	    /* `beyond`, times the probes' time over the process's own */
	double excess;	    /* the part of `beyond` that may come from the windows' luck */
	double doubtful;    /* exits at the sites that were seen */
	double hidden;	    /* and at any site */
	const char *reason; /* for the largest part of those, or NULL */
	double reasons_part;
};

/* `interpreter_ns` is the most time that its samples allow it to have spent in the interpreter. */
void exit_doubt__add(struct exit_doubt *doubt, const struct window_totals *totals,
		     const struct sample_sums *side_exits, double interpreter_ns);

/*
 * An estimate, whose range is of `margin` standard deviations. A narrow interval is what makes it a
 * total: see figure__is_narrow.
 */
struct figure exit_sum__figure(struct exit_sum sum, const struct exit_doubt *doubt, double margin);
/* Why the interval is too wide to give a total. */
const char *exit_doubt__reason(const struct exit_doubt *doubt);
