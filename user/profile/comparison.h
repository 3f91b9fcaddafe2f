/* What differs between two recordings: pairs of figures, each with a verdict. */
#pragma once

#include "profile/figure.h"
#include "profile/matching.h"

/* A smaller change does not matter, however sure it is: in points of a share, or of the figure. */
#define LEAST_POINTS 0.5
#define LEAST_SHARE 0.1

#define NO_METHOD UINT32_MAX

enum topic {
	TOPIC_OVERALL,
	TOPIC_SELF,
	TOPIC_TOTAL,
	TOPIC_EXITS,
	TOPIC_STATS,
	TOPIC_COMPILES,
	TOPIC_COUNT,
};

enum unit {
	UNIT_SHARE, /* percent */
	UNIT_CPU,   /* percent of one CPU */
	UNIT_RATE,  /* per second */
	UNIT_NUMBER,
	UNIT_COUNT,
};

struct pair {
	const char *name; /* of a figure, or an exit's instruction; else NULL */
	uint32_t method;  /* of the matching, or NO_METHOD */
	enum unit unit;
	int64_t lines[SIDE_COUNT]; /* of an exit's busiest site; 0 for the method's own */
	struct figure figures[SIDE_COUNT];
	enum change verdict;
};

struct pairs {
	struct pair *items; /* changes first, and among equal verdicts the largest gap */
	size_t count, capacity;
	size_t changed, undecided;
	const char *reasons[SIDE_COUNT]; /* why a side has nothing to compare, or NULL */
};

struct comparison {
	struct matching matching;
	struct process_list processes[SIDE_COUNT];
	bool has_start_up[SIDE_COUNT]; /* of some Ruby, whose warm-up does not grow with time */
	struct pairs topics[TOPIC_COUNT];
};

/* It borrows the profiles. */
struct comparison comparison__of(const struct profile *before, const struct profile *after);
/* It suits __cleanup(). */
void comparison__free(struct comparison *comparison);

size_t comparison__changes(const struct comparison *comparison);

/* For the files that fill the topics. */
void comparison__add_stats(struct comparison *comparison);
void comparison__add_compiles(struct comparison *comparison);
/* Judges a pair by the rule of its unit. */
enum change pair__judge(const struct pair *pair);
void pairs__add(struct pairs *pairs, struct pair pair);
