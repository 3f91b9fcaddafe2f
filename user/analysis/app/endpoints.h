/* Time by endpoint: by the request or the job that it was spent on. */
#pragma once

#include "analysis/allocations.h"
#include "analysis/origins.h"

struct endpoint_time {
	uint32_t name;
	enum endpoint_kind kind;
	uint32_t
		action; /* the method that is its own code, or MISSING_FRAME if no stack has that */
	uint64_t samples, gc_samples, waiting_ns;
	uint64_t waits_ns[WAIT_COUNT];
	double cpu_s; /* its samples' part of the CPU time of their processes; negative if not known
		       */
	struct figure exits;
	struct allocated allocated;
	bool is_beside_actions; /* in a process whose requests a framework names */
};

struct endpoint_times {
	struct endpoint_time *items; /* the most CPU time first */
	size_t count, capacity;
	uint64_t samples;      /* of the processes, those in no endpoint too */
	const char *reason;    /* why no process could have any, or NULL */
	const char *gc_reason; /* why gc_samples says nothing, or NULL */
};

/* The reason, if one of them has none because its series was not known; else NULL. */
const char *endpoints__why_too_new(const struct process_list *processes);

/* With `origins` NULL, none has an action. */
struct endpoint_times endpoints__times(const struct profile *profile, const struct origins *origins,
				       const struct process_list *processes);
/* It suits __cleanup(). */
void endpoint_times__free(struct endpoint_times *times);

/* Puts those with the most of another measure first. */
void endpoint_times__rank(struct endpoint_times *times, const struct profile *profile,
			  enum measure_id id);

/* What it is, such as "job", unless that is a request; then NULL. */
const char *endpoint_times__remark(const struct endpoint_times *times,
				   const struct profile *profile, size_t index);
/* Its name, with that remark. The caller frees it. */
char *endpoint_times__title(const struct endpoint_times *times, const struct profile *profile,
			    size_t index);

/* Whether it is an app's outermost `call`, beside endpoints that a framework has named. */
bool endpoint_times__is_middleware(const struct endpoint_times *times,
				   const struct profile *profile, size_t index);
