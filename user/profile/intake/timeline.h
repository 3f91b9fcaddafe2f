/*
 * Samples and side exits over time. The spans end at the recording's own clocks, and neighbours
 * are merged as it grows, so there are never more than MAX_SPANS.
 */
#pragma once

#include "kinds.h"
#include "util/common.h"

#define MAX_SPANS 240

/* What one process did in one span. */
struct timeline_point {
	uint32_t span;
	uint64_t samples[PLACE_COUNT];
	uint64_t exits; /* the side exits that the probes saw */
};

/* A process has points only where it has counts. They are in time order. */
struct timeline_track {
	struct timeline_point *points;
	size_t count, capacity;
};

/* A zeroed struct has one span, of no length. */
struct timeline {
	uint64_t ends_ns[MAX_SPANS];
	uint32_t last;
	uint64_t shortest_ns; /* the last span grows until it is this long */
};

struct profile;
struct count_key;

/* Later counts cover the time from the clock before to this one. */
void timeline__advance(struct profile *profile, uint64_t elapsed_ns);
void timeline__add(struct profile *profile, const struct count_key *key, uint64_t amount);
