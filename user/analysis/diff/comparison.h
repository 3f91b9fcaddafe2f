/* What differs between two recordings: pairs of figures, each with a verdict. */
#pragma once

#include "analysis/cpu_time.h"
#include "analysis/diff/pairs.h"

enum topic {
	TOPIC_OVERALL,
	TOPIC_ENDPOINTS,
	TOPIC_OWN_LINES,
	TOPIC_CPU,
	TOPIC_WAITS,
	TOPIC_SELF,
	TOPIC_TOTAL,
	TOPIC_ALLOCATIONS,
	TOPIC_EXITS,
	TOPIC_STATS,
	TOPIC_COMPILES,
	TOPIC_COUNT,
};

extern const struct topic_words {
	const char *key, *heading;
	bool of_methods;
	bool of_app;	     /* it leads, but says nothing of a program that has no endpoints */
	bool has_bounds;     /* its pairs that cannot be compared are still worth showing */
	const char *as_rate; /* ends the heading unless both are whole runs; or NULL */
	const char *name_key, *name_heading; /* if its pairs have a name beside their method */
} topics[TOPIC_COUNT];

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

/* Whether a side's CPU time rests on samples, while the other's is the kernel's account. */
static inline bool comparison__has_only_samples(const struct comparison *comparison, enum side side)
{
	return !comparison->cpu[side].is_accounted && comparison->cpu[!side].is_accounted;
}
