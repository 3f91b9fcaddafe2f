/* The same figure of two recordings, with a verdict, and lists of those. */
#pragma once

#include "analysis/diff/matching.h"
#include "analysis/figure.h"

#define NO_METHOD UINT32_MAX

enum unit {
	UNIT_SHARE, /* percent */
	UNIT_CPU,   /* percent of one CPU */
	UNIT_RATE,  /* per second */
	UNIT_NUMBER,
	UNIT_SECONDS,
	UNIT_THREAD, /* percent of one thread's time */
	UNIT_BYTES,
	UNIT_COUNT,
};

extern const struct unit_words {
	const char *key, *suffix;
	double least; /* a smaller change does not matter */
} units[UNIT_COUNT];

struct pair {
	const char
		*name;	 /* of a figure, an endpoint, an instruction or a kind of wait; else NULL */
	uint32_t method; /* of the matching, or NO_METHOD */
	enum unit unit;
	int64_t lines[SIDE_COUNT]; /* of an exit's busiest site, or a line that grew; else 0 */
	struct figure figures[SIDE_COUNT];
	enum change verdict;
	bool is_wait;
	bool is_cost; /* more of it is worse */
	bool leads;   /* it comes before the other changes */
};

struct pairs {
	struct pair *items; /* changes first, and among equal verdicts the largest gap */
	size_t count, capacity;
	size_t changed, undecided;
	const char *endpoint;		 /* the only one that they are of, or NULL */
	const char *reasons[SIDE_COUNT]; /* why a side has nothing to compare, or NULL */
};

static inline bool pair__is_worse(const struct pair *pair)
{
	return pair->is_cost && pair->verdict == CHANGE_UP;
}

static inline double pair__growth(const struct pair *pair)
{
	return pair->figures[NEW].value - pair->figures[OLD].value;
}

/* Judges a pair by the rule of its unit. */
enum change pair__judge(const struct pair *pair);

/* The first keeps the pair's own verdict. */
void pairs__add(struct pairs *pairs, struct pair pair);
void pairs__add_judged(struct pairs *pairs, struct pair pair);
void pairs__sort(struct pairs *pairs);
