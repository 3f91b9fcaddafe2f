/* How long some processes' threads waited, by kind, and what can be said of that without --wall. */
#pragma once

#include "profile/model.h"
#include "util/text.h"

struct wait_times {
	const char *reason; /* why the kinds are not all known, or NULL */
	uint64_t by_kind[WAIT_COUNT];
	double busy_ns; /* on a CPU, and in waits that are not idle */
	/* What all of that rests on, as a number of observations of equal weight. */
	uint64_t observations;
	double squares[WAIT_COUNT]; /* of the amounts that estimated waits came in */
};

struct wait_times wait_times__of(const struct profile *profile,
				 const struct process_list *processes);

/* Whether its CPU limit held it back often enough to matter. */
bool wait_times__is_throttled(const struct process *process);
/* "pid 12 is limited to 0.5 CPUs, and used that up in 90% of ..." The caller frees it. */
char *wait_times__throttling(const struct process *process);

/* For a recording without waits: what the kernel's accounts say of them. */
struct sentences wait_times__hints(const struct profile *profile,
				   const struct process_list *processes);
