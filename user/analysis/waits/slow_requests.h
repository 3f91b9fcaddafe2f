/* The slow requests and jobs that a profile has kept: how long each took, and where. */
#pragma once

#include "analysis/figure.h"
#include "analysis/origins.h"

struct slow_request {
	const struct seen_request *seen;
	double start_s;		/* negative if that was before the recording */
	struct figure duration; /* in seconds: an estimate within sure bounds, or a lower bound */
	double cpu_s;		/* negative if it is not known */
	/* The line with most of the time that its steps show, or MISSING_FRAME; and most of that.
	 */
	uint32_t frame;
	const char *state;
};

struct slow_requests {
	const char *reason;	    /* why there can be none, or NULL */
	struct slow_request *items; /* the slowest first */
	size_t count;
	uint64_t left_out;
	const char *caveat; /* what the list cannot show, or NULL */
};

struct slow_requests slow_requests__of(const struct profile *profile, const struct origins *origins,
				       const struct process_list *processes);
/* It suits __cleanup(). */
void slow_requests__free(struct slow_requests *requests);

/* "I/O", "GC" or "running" */
const char *moment__state(const struct moment *moment);
