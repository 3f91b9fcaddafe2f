#include "analysis/exits/exit_estimate.h"

#include <math.h>

/* An estimate needs several windows, unless they saw nearly everything. */
#define MIN_WINDOWS 3
#define NEARLY_ALL 0.9
/* It also needs them to stand for most of the time. */
#define MAX_STRETCH 2
/* A window that meets a quiet second says little, however many there are in it. */
#define MAX_WINDOWS_PER_GROUP 8
/* So many windows may all meet the busy times of an uneven program by chance. */
#define LUCKY_WINDOWS 8

/* A trap's true cost lies between these multiples of the time that it was measured to take. */
#define LEAST_TRUE_COST 0.75
#define MOST_TRUE_COST 1.6
/* Where the interpreter's progress has corrected that, this much of it is left in doubt. */
#define MAX_CORRECTED_SLOWING 0.25

/* After an exit the interpreter runs the instruction that exited, and at least a return. */
#define LEAST_INSNS_PER_EXIT 2
#define LEAST_NS_PER_EXIT 2
/* In standard deviations: one run in a thousand does so much more by chance. */
#define ALARM_MARGIN 3.1

/* As many groups of one size would be worth as much. */
static double groups_of(const struct window_totals *totals)
{
	double sum = 0, squares = 0;

	for (size_t i = 0; i < WINDOW_GROUPS; i++) {
		sum += totals->time.spreads[i];
		squares += square(totals->time.spreads[i]);
	}
	return squares > 0 ? square(sum) / squares : 0;
}

/* Within one group, nothing shows how the windows differ. They are taken to do so by their mean. */
static bool is_one_group(const struct window_totals *totals)
{
	return groups_of(totals) < 1.5;
}

static double windows_of(const struct window_totals *totals)
{
	double most = is_one_group(totals) ? INFINITY : MAX_WINDOWS_PER_GROUP * groups_of(totals);

	return window_totals__has_samples(totals) ? fmax(fmin((double)totals->windows, most), 1)
						  : 1;
}

static double freedom_of(const struct window_totals *totals)
{
	return (is_one_group(totals) ? windows_of(totals) : groups_of(totals)) - 1;
}

/* Of the part that was not seen, from how far each group is from the common rate. */
static double variance_between(const struct window_totals *totals, const struct sample_sums *sums)
{
	double groups = groups_of(totals), amount = 0, time = 0, squares = 0;

	if (is_one_group(totals))
		return square(window_totals__beyond(totals, sums->seen, sums->beyond)) /
			       windows_of(totals) +
		       sums->chance_variance;
	for (size_t i = 0; i < WINDOW_GROUPS; i++) {
		amount += sums->spreads[i];
		time += totals->time.spreads[i];
	}
	for (size_t i = 0; i < WINDOW_GROUPS; i++)
		squares += square(sums->spreads[i] - amount / time * totals->time.spreads[i]);
	return fmax(squares * groups / (groups - 1), sums->chance_variance) *
	       square(window_totals__stretch(totals));
}

/* A few windows may all have met one phase. This adds an empty one, and one of twice as much. */
static double variance_of_phases(const struct window_totals *totals, double beyond)
{
	return 2 * square(beyond / windows_of(totals));
}

void exit_sum__add(struct exit_sum *sum, const struct window_totals *totals,
		   const struct sample_sums *sums)
{
	double beyond = window_totals__beyond(totals, sums->seen, sums->beyond);

	sum->seen += sums->seen;
	sum->beyond += beyond;
	sum->variance += variance_between(totals, sums) + variance_of_phases(totals, beyond);
}

/* Student's t, by Wallace's approximation. */
static double margin_for(double margin, double freedom)
{
	freedom = fmax(freedom, 2);
	return sqrt(freedom *
		    expm1(square(margin * (8 * freedom + 3) / (8 * freedom + 1)) / freedom));
}

/* A quantile of the gamma distribution, by Wilson and Hilferty's approximation. */
static double quantile(double mean, double variance, double margin)
{
	double ninth = variance / (9 * square(mean));

	return mean > 0 ? mean * pow(fmax(1 - ninth + margin * sqrt(ninth), 0), 3) : 0;
}

/* As for a count, the upper end allows for one more event of the usual weight. */
static double upper_end(double mean, double variance, double least_weight, double margin)
{
	double weight = fmax(mean > 0 ? variance / mean : 0, least_weight);

	return quantile(mean + weight, variance + square(weight), margin);
}

/* The instructions that were interpreted without probes, and that the windows may not explain. */
static double unexplained_insns(const struct window_totals *totals, bool only_if_sure)
{
	double expected = totals->insns.beyond * window_totals__stretch(totals),
	       freedom = freedom_of(totals);
	double variance = variance_between(totals, &totals->insns);

	if (only_if_sure &&
	    totals->unwatched_insns <= upper_end(expected,
						 variance + variance_of_phases(totals, expected), 1,
						 margin_for(ALARM_MARGIN, freedom)))
		return 0;
	return fmax(totals->unwatched_insns -
			    quantile(expected, variance, -margin_for(MARGIN_95, freedom)),
		    0);
}

static bool has_too_few_windows(const struct window_totals *totals)
{
	return totals->counted_ns < NEARLY_ALL * window_totals__own_ns(totals) &&
	       (totals->windows < MIN_WINDOWS || !window_totals__has_samples(totals) ||
		window_totals__stretch(totals) > MAX_STRETCH);
}

static const char *why_unfair(const struct window_totals *totals)
{
	if (totals->heavy_windows * 2 > totals->windows)
		return "the probes took over half of a window's time, so its counts cannot be "
		       "scaled";
	if (totals->heavy_windows || totals->burst_windows)
		return "the exits came in bursts, which windows cannot measure";
	if (has_too_few_windows(totals))
		return "there were too few windows for an estimate";
	return totals->barred_ns > 0 ? "it could have no probes for a part of the time" : NULL;
}

static void add_hidden(struct exit_doubt *doubt, const struct window_totals *totals,
		       double interpreter_ns)
{
	double hidden =
		fmin(interpreter_ns, window_totals__unwatched_ns(totals)) / LEAST_NS_PER_EXIT;
	const char *reason = why_unfair(totals);
	double insns = totals->lacks_insns ? INFINITY : totals->unwatched_insns;

	if (!totals->lacks_insns && window_totals__has_samples(totals) &&
	    !has_too_few_windows(totals))
		insns = unexplained_insns(totals, !reason);
	else if (!reason)
		insns = 0;
	hidden = fmin(hidden, insns / LEAST_INSNS_PER_EXIT);
	doubt->hidden += hidden;
	if (hidden <= doubt->reasons_part)
		return;
	doubt->reasons_part = hidden;
	doubt->reason =
		reason
			?: "the interpreter ran more between the windows than they explain, "
			   "as it does in a burst of exits";
}

/*
 * The part of the estimate that rare luck may have added. Windows that agree leave it no room, and
 * those of one group are already taken to differ widely.
 */
static double part_by_luck(const struct window_totals *totals, const struct sample_sums *side_exits)
{
	double beyond = window_totals__beyond(totals, side_exits->seen, side_exits->beyond);
	double by_chance = side_exits->chance_variance * square(window_totals__stretch(totals));
	double least = quantile(beyond, fmax(variance_between(totals, side_exits) - by_chance, 0),
				-margin_for(ALARM_MARGIN, freedom_of(totals)));

	if (beyond <= 0 || is_one_group(totals))
		return 0;
	return fmin(1 - least / beyond, LUCKY_WINDOWS / windows_of(totals));
}

/* The part of it that the interpreter's count belies, as when all windows met busy times. */
static double part_belied(const struct window_totals *totals)
{
	double expected = totals->insns.beyond * window_totals__stretch(totals);

	return expected <= 0 ? 0 : fmax(1 - totals->unwatched_insns / expected, 0);
}

/* Windows say nothing of a time in which there could be none. */
static double part_in_doubt(const struct window_totals *totals,
			    const struct sample_sums *side_exits)
{
	if (totals->barred_ns > 0)
		return 1;
	return totals->lacks_insns ? part_by_luck(totals, side_exits) : part_belied(totals);
}

void exit_doubt__add(struct exit_doubt *doubt, const struct window_totals *totals,
		     const struct sample_sums *side_exits, double interpreter_ns)
{
	double slowing = totals->counted_ns > 0 ? totals->probe_ns / totals->counted_ns : 0;
	struct exit_sum sum = { 0 };

	exit_sum__add(&sum, totals, side_exits);
	doubt->seen += sum.seen;
	doubt->beyond += sum.beyond;
	if (totals->counted_ns > 0)
		doubt->weight = fmax(doubt->weight,
				     window_totals__unwatched_ns(totals) / totals->counted_ns);
	doubt->freedom += freedom_of(totals);
	doubt->variance += sum.variance;
	doubt->squares_by_freedom += square(sum.variance) / fmax(freedom_of(totals), 1);
	doubt->slowed +=
		sum.beyond * fmin(slowing, totals->lacks_insns ? 1 : MAX_CORRECTED_SLOWING);
	doubt->excess += sum.beyond * part_in_doubt(totals, side_exits);
	doubt->doubtful += totals->doubtful_exits;
	add_hidden(doubt, totals, interpreter_ns);
}

static void find_range(struct exit_sum sum, const struct exit_doubt *doubt, double margin,
		       double *low, double *high)
{
	double slowing = doubt->beyond > 0 ? doubt->slowed / doubt->beyond : 0;

	/* By Welch and Satterthwaite: quiet processes say nothing of how well a busy one is known.
	 */
	margin = margin_for(margin, doubt->variance > 0
					    ? square(doubt->variance) / doubt->squares_by_freedom
					    : doubt->freedom);
	*low = sum.seen +
	       quantile(sum.beyond, sum.variance, -margin) / (1 + (1 - LEAST_TRUE_COST) * slowing);
	if (doubt->beyond > 0)
		*low = fmin(*low, sum.seen + sum.beyond * (1 - doubt->excess / doubt->beyond));
	*high = sum.seen + doubt->hidden + doubt->doubtful * sum.seen / fmax(doubt->seen, 1) +
		upper_end(sum.beyond, sum.variance, doubt->weight, margin) /
			(1 - (MOST_TRUE_COST - 1) * slowing);
}

struct figure exit_sum__figure(struct exit_sum sum, const struct exit_doubt *doubt, double margin)
{
	struct figure figure = { .kind = FIGURE_ESTIMATE,
				 .value = sum.seen + sum.beyond,
				 .has_interval = true };

	find_range(sum, doubt, margin, &figure.low, &figure.high);
	find_range(sum, doubt, MARGIN_95, &figure.interval[0], &figure.interval[1]);
	figure.interval[0] = floor(figure.interval[0]);
	figure.interval[1] = fmax(floor(figure.interval[1]), round(figure.value));
	return figure;
}

const char *exit_doubt__reason(const struct exit_doubt *doubt)
{
	if (doubt->reason && doubt->hidden > (doubt->seen + doubt->beyond) / 10)
		return doubt->reason;
	return "the exits were too few or too uneven for the time that the probes saw";
}
