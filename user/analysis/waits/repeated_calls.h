/* How many queries, or other calls that do I/O, the application's lines make in a request. */
#pragma once

#include "analysis/origins.h"

struct repeated_calls {
	uint32_t frame;	    /* as origins__own_frame gives it */
	uint32_t endpoint;  /* that makes most of them */
	double per_request; /* of those of its requests that make any */
	const struct origin_time *spender;
};

/* Fills `lines` with at most `limit` of them, the most often seen first, and returns how many. */
size_t repeated_calls__find(const struct profile *profile, const struct origins *origins,
			    const struct process_list *processes, struct repeated_calls *lines,
			    size_t limit);
