/* What differs between two recordings: pairs of figures, each with a verdict. */
#pragma once

#include "analysis/cpu_time.h"
#include "analysis/diff/matching.h"
#include "analysis/figure.h"

#define NO_METHOD UINT32_MAX

enum topic {
	TOPIC_OVERALL,
	TOPIC_CPU,
	TOPIC_WAITS,
	TOPIC_SELF,
	TOPIC_TOTAL,
	TOPIC_EXITS,
	TOPIC_STATS,
	TOPIC_COMPILES,
	TOPIC_COUNT,
};

extern const struct topic_words {
	const char *key, *heading;
	bool of_methods;
	bool has_bounds;     /* its pairs that cannot be compared are still worth showing */
	const char *as_rate; /* ends the heading unless both are whole runs; or NULL */
	const char *name_key, *name_heading; /* if its pairs have a name beside their method */
} topics[TOPIC_COUNT];

enum unit {
	UNIT_SHARE, /* percent */
	UNIT_CPU,   /* percent of one CPU */
	UNIT_RATE,  /* per second */
	UNIT_NUMBER,
	UNIT_SECONDS,
	UNIT_THREAD, /* percent of one thread's time */
	UNIT_COUNT,
};

extern const struct unit_words {
	const char *key, *suffix;
	double least; /* a smaller change does not matter */
} units[UNIT_COUNT];

struct pair {
	const char *name; /* of a figure, an exit's instruction or a kind of wait; else NULL */
	uint32_t method;  /* of the matching, or NO_METHOD */
	enum unit unit;
	int64_t lines[SIDE_COUNT]; /* of an exit's busiest site; 0 for the method's own */
	struct figure figures[SIDE_COUNT];
	enum change verdict;
	bool is_wait;
	bool is_cost; /* more of it is worse */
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
	bool of_whole_runs;	       /* both have every process from its start to its end */
	const char *setback; /* how the new run failed to end as the old one did, or NULL */
	struct cpu_time cpu[SIDE_COUNT];
	struct pairs topics[TOPIC_COUNT];
};

/* It borrows the profiles. */
struct comparison comparison__of(const struct profile *before, const struct profile *after);
/* It suits __cleanup(). */
void comparison__free(struct comparison *comparison);

size_t comparison__changes(const struct comparison *comparison);
/* Those of the changes that are for the worse. */
size_t comparison__regressions(const struct comparison *comparison);

static inline bool pair__is_worse(const struct pair *pair)
{
	return pair->is_cost && pair->verdict == CHANGE_UP;
}

/* Whether a side's CPU time rests on samples, while the other's is the kernel's account. */
static inline bool comparison__has_only_samples(const struct comparison *comparison, enum side side)
{
	return !comparison->cpu[side].is_accounted && comparison->cpu[!side].is_accounted;
}

/* Judges a pair by the rule of its unit. */
enum change pair__judge(const struct pair *pair);
