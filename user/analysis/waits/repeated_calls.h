/* How many calls that wait for I/O one of the application's lines makes in a request. */
#pragma once

#include "analysis/origins.h"

struct repeated_calls {
	uint32_t endpoint;  /* that makes most of them */
	double per_request; /* of those of its requests that make any; 0 if it is not known */
};

/* By method, whether it does I/O. The caller frees it. */
bool *repeated_calls__io_methods(const struct profile *profile,
				 const struct process_list *processes);
/* `frame` is as origins__own_frame gives it. */
struct repeated_calls repeated_calls__of(const struct profile *profile,
					 const struct origins *origins,
					 const struct process_list *processes, const bool *does_io,
					 uint32_t frame);
