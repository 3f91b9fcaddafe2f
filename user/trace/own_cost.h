/* What tracing costs, and how much of the default budget that leaves for the exit probes. */
#pragma once

#include "event/event.h"
#include "trace/programs.h"

/* Since rbloupe started. */
struct event_end own_cost__total(const struct programs *programs);

/* A zeroed struct has seen nothing. */
struct overhead {
	uint64_t spent_ns, traced_ns;	/* at the last update */
	double late_spent, late_traced; /* with the past fading */
};

/*
 * Call it at the start and at each drain. Returns the part of `budget`, a share of the traced CPU
 * time, that samples, invalidations and rbloupe's own work have lately left over.
 */
double overhead__update(struct overhead *overhead, const struct programs *programs,
			unsigned int rate_hz, double budget);
