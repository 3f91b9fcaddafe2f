/* What the counts of invalidations say, and how far they can be trusted. */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"

/* What has happened, as a clause. */
extern const char *const invalidation_meanings[INVALIDATION_KIND_COUNT];

struct invalidation_count {
	bool counted;	    /* if not, only `reason` is set */
	const char *reason; /* why they are not counted, or are lower bounds; else NULL */
	bool unwatched; /* for a while: the JIT vouches for the total, but not for TracePoints */
	uint64_t by_kind[INVALIDATION_KIND_COUNT];
	uint64_t total; /* without TracePoints, each of which discards all code */
};

struct invalidation_count invalidations__count(const struct profile *profile,
					       const struct process_list *processes);

/* The parts of a cause's key. */
enum {
	CAUSE_KIND,
	CAUSE_STACK
};

/* Ranks invalidations by their kind and the stack that caused them. */
struct tally invalidations__causes(const struct process_list *processes);
