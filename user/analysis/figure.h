/* A measured number with the range that chance leaves it, and whether two of them differ. */
#pragma once

#include "util/text.h"

/* The chance that noise alone shows any change among the figures that are tested together. */
#define FALSE_ALARM_CHANCE 0.001

#define MARGIN_95 1.96
/* Up to this, a figure can be written as a whole number. */
#define LARGEST_FIGURE 1e18

struct figure {
	enum figure_kind {
		FIGURE_UNKNOWN,
		FIGURE_AT_LEAST,
		FIGURE_ESTIMATE,
		FIGURE_MEASURED,
	} kind;
	bool has_interval;
	double value, low, high;
	const char *reason; /* why it is not known, or only a lower bound */
	double interval[2]; /* at 95%, of what was not seen; the range also has run-to-run noise */
};

enum change {
	CHANGE_UNDECIDED, /* a side is not known, or is a bound that settles nothing */
	CHANGE_SAME,	  /* within noise, or too small to matter */
	CHANGE_UP,
	CHANGE_DOWN,
};

static inline double square(double value)
{
	return value * value;
}

/* The standard deviations that each of so many figures must be given. */
double figure__margin(size_t tests);

struct figure figure__unknown(const char *reason);
struct figure figure__exact(double value);
/* `part` of `whole` samples, in percent. */
struct figure figure__share(uint64_t part, uint64_t whole, double margin);
/* Events that come at random. */
struct figure figure__count(double count, double margin);

/* Whether its interval is so narrow that its value can hardly be wrong by a factor of two. */
bool figure__is_narrow(struct figure figure);

/* Each leaves an unknown figure as it is. A NULL reason changes nothing. */
struct figure figure__at_least(struct figure figure, const char *reason);
/* Adds noise of its own to the range, as shares of the value. */
struct figure figure__widened(struct figure figure, double below, double above);
struct figure figure__times(struct figure figure, double factor);
struct figure figure__per_second(struct figure figure, uint64_t duration_ns);

/* A change must reach both `least`, and the share `least_share` of the larger figure. */
enum change figure__judge(struct figure before, struct figure after, double least,
			  double least_share);

/* "1,100 to 1,300"; empty if it has no interval, or one of no width. */
struct words figure__interval_words(struct figure figure);

static inline bool figure__has_wide_interval(struct figure figure)
{
	return figure.has_interval && figure.interval[0] < figure.interval[1];
}

static inline bool change__is_real(enum change verdict)
{
	return verdict == CHANGE_UP || verdict == CHANGE_DOWN;
}
