/* A measured number with the range that chance leaves it, and whether two of them differ. */
#pragma once

#include "util/common.h"

/* The chance that noise alone shows any change among the figures that are tested together. */
#define FALSE_ALARM_CHANCE 0.001

struct figure {
	enum figure_kind {
		FIGURE_UNKNOWN,
		FIGURE_AT_LEAST,
		FIGURE_ESTIMATE,
		FIGURE_MEASURED,
	} kind;
	double value, low, high;
	const char *reason; /* why it is not known, or only a lower bound */
};

enum verdict {
	VERDICT_UNDECIDED, /* a side is not known, or is a bound that settles nothing */
	VERDICT_SAME,	   /* within noise, or too small to matter */
	VERDICT_UP,
	VERDICT_DOWN,
};

/* The standard deviations that each of so many figures must be given. */
double figure__margin(size_t tests);

struct figure figure__unknown(const char *reason);
struct figure figure__exact(double value);
/* `part` of `whole` samples, in percent. */
struct figure figure__share(uint64_t part, uint64_t whole, double margin);
/* Events that come at random. */
struct figure figure__count(double count, double margin);
/* Events scaled up from those `seen` in some windows, which covered a share of the time. */
struct figure figure__estimate(double estimate, uint64_t seen, uint64_t windows, double coverage,
			       double margin);

/* Each leaves an unknown figure as it is. A NULL reason changes nothing. */
struct figure figure__at_least(struct figure figure, const char *reason);
struct figure figure__times(struct figure figure, double factor);
struct figure figure__per_second(struct figure figure, uint64_t duration_ns);

/* A change must reach both `least`, and the share `least_share` of the larger figure. */
enum verdict figure__judge(struct figure before, struct figure after, double least,
			   double least_share);

static inline bool verdict__is_change(enum verdict verdict)
{
	return verdict == VERDICT_UP || verdict == VERDICT_DOWN;
}
