/* What tracing costs, and how much of the default budget that leaves for the exit probes. */
#pragma once

#include "event/event.h"
#include "trace/kernel/programs.h"

/* Since rbloupe started. */
struct event_end own_cost__total(const struct programs *programs);

struct overhead_clocks {
	uint64_t wall_ns;
	uint64_t spent_ns;  /* on samples, and in user space */
	uint64_t traced_ns; /* the Rubies' CPU time */
};

struct overhead_clocks own_cost__clocks(const struct programs *programs,
					const struct tracer_options *options);

/* A zeroed struct has seen nothing. */
struct overhead {
	struct overhead_clocks last;
	double wall, spent, traced; /* their growth, with the past fading */
	double trust;		    /* in that, from 0 to 1 */
};

/*
 * Call it at the start and at each drain. Returns the part of `budget`, a share of the traced CPU
 * time, that samples and rbloupe's own work have lately left over.
 */
double overhead__update(struct overhead *overhead, struct overhead_clocks now, double budget);
