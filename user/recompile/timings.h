/* What --benchmark measures: the records of --results-file, and each Ruby's totals. */
#pragma once

#include "recompile/rerun.h"

/* The sums of one Ruby's iterations over one batch. A zeroed struct has none. */
struct timings {
	struct numbers totals_ns;
	size_t compilations; /* in the last */
};

/* Whose iteration it is. */
struct timed {
	const char *recording;
	uint64_t pid;
	const struct local_ruby *ruby;
	const struct perf_event_list *events;
};

/* Adds an iteration, and appends its records to a JSON array unless that is NULL. */
void timings__add(struct timings *timings, const struct timed *timed, const struct batch *batch,
		  const struct rerun *rerun, struct json_t *records);
void timings__write(FILE *out, struct timings *timings, const struct local_ruby *rubies,
		    size_t count);
