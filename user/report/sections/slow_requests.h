/* The slowest requests and jobs. */
#pragma once

#include <jansson.h>

#include "analysis/waits/slow_requests.h"

/* It writes nothing where there are none. */
void slow_requests__write(const struct profile *profile, const struct origins *origins,
			  const struct process_list *processes, FILE *out);
/* Sets `slow_s`, `slow_requests` and `slow_requests_left_out`. */
void slow_requests__put(json_t *object, const struct profile *profile,
			const struct origins *origins, const struct process_list *processes);

/* "1.02 s", or ">=1.02 s" */
struct words slow_request__duration(const struct slow_request *request);
