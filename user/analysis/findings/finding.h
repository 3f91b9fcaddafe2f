/* One thing that costs time and can be changed, and what those who look for such things share. */
#pragma once

#include "analysis/origins.h"
#include "analysis/time/interpreted.h"
#include "analysis/waits/wait_times.h"

struct finding {
	const char *kind; /* its word in JSON */
	double samples;	  /* what it costs */
	uint32_t frame;	  /* the line to look at, or MISSING_FRAME */
	char *text;	  /* what was seen, in sentences */
	const char *advice;
	bool is_of_wall;     /* its cost has waits, in the unit of samples */
	double memory_share; /* its cost, if that is of resident memory; else 0 */
	double per_request;  /* how many calls it is about; else 0 */
};

struct finding_search {
	const struct profile *profile;
	const struct process_list *processes;
	const struct origins *origins;
	const struct interpreted *interpreted;
	uint64_t samples;
	struct wait_times waits;
	/* So the marking of JIT code is for invalidations to answer for. */
	bool marks_discarded_code;
	struct finding *found;
	size_t count, capacity;
};

static inline bool is_marking_jit_code(const struct count *count)
{
	return count->key.kind == PLACE_GC && count->key.evidence == GC_WORK_MARKING_JIT_CODE;
}

/* Whether so many samples are enough for a finding. */
bool finding_search__matters(const struct finding_search *search, double samples);
/* Adds the finding with this text, if it matters. One of wall time or memory does. */
void finding_search__add(struct finding_search *search, struct finding finding, const char *format,
			 ...) __printf(3, 4);

/* Of a tally whose key is a stack: the application's line with most of it, or else `otherwise`. */
uint32_t finding_search__line(const struct finding_search *search, const struct tally *stacks,
			      uint32_t otherwise);
