/*
 * The square root of a count, and the arcsine of that of a share, have a noise that does not depend
 * on their size, so their ranges hold for small counts too.
 */
#include "profile/figure.h"

#include <math.h>

#define MARGIN_STEP 0.01

double figure__margin(size_t tests)
{
	double margin = 0;

	while (erfc(margin / M_SQRT2) * (double)(tests ?: 1) > FALSE_ALARM_CHANCE)
		margin += MARGIN_STEP;
	return margin;
}

static double square(double value)
{
	return value * value;
}

struct figure figure__unknown(const char *reason)
{
	return (struct figure){ .reason = reason };
}

struct figure figure__exact(double value)
{
	return (struct figure){ FIGURE_MEASURED, value, value, value, NULL };
}

struct figure figure__share(uint64_t part, uint64_t whole, double margin)
{
	double count = (double)part, all = (double)whole, spread, low, high;

	if (!whole)
		return figure__unknown("it has no samples");
	spread = margin / (2 * sqrt(all));
	low = fmax(asin(sqrt(fmax(count - 1, 0) / all)) - spread, 0);
	high = fmin(asin(sqrt(fmin(count + 1, all) / all)) + spread, M_PI_2);
	return (struct figure){ FIGURE_MEASURED, 100 * count / all, 100 * square(sin(low)),
				100 * square(sin(high)), NULL };
}

struct figure figure__count(double count, double margin)
{
	return (struct figure){ FIGURE_MEASURED, count, square(fmax(sqrt(count) - margin / 2, 0)),
				square(sqrt(count + 1) + margin / 2), NULL };
}

/* Exits in one window are alike, so many of them are worth no more than their windows. */
struct figure figure__estimate(double estimate, uint64_t seen, uint64_t windows, double coverage,
			       double margin)
{
	double worth = seen ? 1 / (1 / (double)seen + (1 - coverage) / (double)(windows ?: 1)) : 0;
	struct figure figure;

	if (coverage <= 0)
		return figure__unknown("the probes saw none of the time");
	figure =
		figure__times(figure__count(worth, margin), seen ? estimate / worth : 1 / coverage);
	figure.kind = FIGURE_ESTIMATE;
	figure.value = estimate;
	return figure;
}

struct figure figure__at_least(struct figure figure, const char *reason)
{
	if (figure.kind == FIGURE_UNKNOWN || !reason)
		return figure;
	return (struct figure){ FIGURE_AT_LEAST, figure.value, figure.low, INFINITY, reason };
}

struct figure figure__times(struct figure figure, double factor)
{
	figure.value *= factor;
	figure.low *= factor;
	figure.high *= factor;
	return figure;
}

struct figure figure__per_second(struct figure figure, uint64_t duration_ns)
{
	if (figure.kind == FIGURE_UNKNOWN)
		return figure;
	if (!duration_ns)
		return figure__unknown("its length is not known");
	return figure__times(figure, (double)NS_PER_S / (double)duration_ns);
}

enum verdict figure__judge(struct figure before, struct figure after, double least,
			   double least_share)
{
	bool up = after.value > before.value;
	struct figure larger = up ? after : before, smaller = up ? before : after;
	double gap = larger.value - smaller.value;

	if (before.kind == FIGURE_UNKNOWN || after.kind == FIGURE_UNKNOWN)
		return VERDICT_UNDECIDED;
	if (gap > hypot(larger.value - larger.low, smaller.high - smaller.value) && gap >= least &&
	    gap >= least_share * larger.value)
		return up ? VERDICT_UP : VERDICT_DOWN;
	if (before.kind == FIGURE_AT_LEAST || after.kind == FIGURE_AT_LEAST)
		return VERDICT_UNDECIDED;
	return VERDICT_SAME;
}
