/*
 * The square root of a count, and the arcsine of that of a share, have a noise that does not depend
 * on their size, so their ranges hold for small counts too.
 */
#include "analysis/figure.h"

#include <math.h>

#define MARGIN_STEP 0.01
#define NARROW_FACTOR 1.7

double figure__margin(size_t tests)
{
	double margin = 0;

	while (erfc(margin / M_SQRT2) * (double)(tests ?: 1) > FALSE_ALARM_CHANCE)
		margin += MARGIN_STEP;
	return margin;
}

struct figure figure__unknown(const char *reason)
{
	return (struct figure){ .reason = reason };
}

struct figure figure__exact(double value)
{
	return (struct figure){
		.kind = FIGURE_MEASURED, .value = value, .low = value, .high = value
	};
}

struct figure figure__share(uint64_t part, uint64_t whole, double margin)
{
	double count = (double)part, all = (double)whole, spread, low, high;

	if (!whole)
		return figure__unknown("it has no samples");
	spread = margin / (2 * sqrt(all));
	low = fmax(asin(sqrt(fmax(count - 1, 0) / all)) - spread, 0);
	high = fmin(asin(sqrt(fmin(count + 1, all) / all)) + spread, M_PI_2);
	return (struct figure){ .kind = FIGURE_MEASURED,
				.value = 100 * count / all,
				.low = 100 * square(sin(low)),
				.high = 100 * square(sin(high)) };
}

struct figure figure__count(double count, double margin)
{
	return (struct figure){ .kind = FIGURE_MEASURED,
				.value = count,
				.low = square(fmax(sqrt(count) - margin / 2, 0)),
				.high = square(sqrt(count + 1) + margin / 2) };
}

bool figure__is_narrow(struct figure figure)
{
	return figure.interval[1] <= NARROW_FACTOR * round(figure.value) &&
	       figure.interval[0] * NARROW_FACTOR >= round(figure.value);
}

struct figure figure__at_least(struct figure figure, const char *reason)
{
	if (figure.kind == FIGURE_UNKNOWN || !reason)
		return figure;
	return (struct figure){ .kind = FIGURE_AT_LEAST,
				.value = figure.value,
				.low = figure.low,
				.high = INFINITY,
				.reason = reason };
}

struct figure figure__widened(struct figure figure, double below, double above)
{
	figure.low = fmax(figure.value - hypot(figure.value - figure.low, below * figure.value), 0);
	figure.high = figure.value + hypot(figure.high - figure.value, above * figure.value);
	return figure;
}

struct figure figure__times(struct figure figure, double factor)
{
	figure.value *= factor;
	figure.low *= factor;
	figure.high *= factor;
	figure.interval[0] *= factor;
	figure.interval[1] *= factor;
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

/* The value of a lower bound says nothing of its size, so only ranges that are apart decide. */
static enum change judge_ranges(struct figure before, struct figure after, double least,
				double least_share)
{
	bool up = after.low > before.high;
	double larger = up ? after.low : before.low, gap = larger - (up ? before.high : after.high);

	if (gap <= 0 || gap < least || gap < least_share * larger)
		return CHANGE_UNDECIDED;
	return up ? CHANGE_UP : CHANGE_DOWN;
}

enum change figure__judge(struct figure before, struct figure after, double least,
			  double least_share)
{
	bool up = after.value > before.value;
	struct figure larger = up ? after : before, smaller = up ? before : after;
	double gap = larger.value - smaller.value;

	if (before.kind == FIGURE_UNKNOWN || after.kind == FIGURE_UNKNOWN)
		return CHANGE_UNDECIDED;
	if (before.kind == FIGURE_AT_LEAST || after.kind == FIGURE_AT_LEAST)
		return judge_ranges(before, after, least, least_share);
	if (gap > hypot(larger.value - larger.low, smaller.high - smaller.value) && gap >= least &&
	    gap >= least_share * larger.value)
		return up ? CHANGE_UP : CHANGE_DOWN;
	return CHANGE_SAME;
}

struct words figure__interval_words(struct figure figure)
{
	if (!figure__has_wide_interval(figure))
		return (struct words){ "" };
	return words__range(words__number((uint64_t)fmin(figure.interval[0], LARGEST_FIGURE)),
			    words__number((uint64_t)fmin(figure.interval[1], LARGEST_FIGURE)));
}
