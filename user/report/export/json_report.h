/* The `json` format: the time, counters and exit sites of each process. */
#pragma once

#include <jansson.h>

#include "report/options.h"

/* A new object with the keys that come before `processes`, which the page has too. */
json_t *json_report__recording(const struct profile *profile);

void json_report__write(const struct profile *profile, const struct report_options *options,
			FILE *out);
