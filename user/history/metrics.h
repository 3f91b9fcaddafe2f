/* The essential figures of a recording, which make one entry of a series. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

enum metric_type {
	METRIC_OTHER,
	METRIC_NUMBER, /* or null */
	METRIC_TEXT,
};

enum metric_type metrics__type_of(const char *key);

/* Whether rubybench's dashboard script calculates with this key, and so fails if it is null. */
bool metrics__needs_number(const char *key);

/*
 * For processes that run one JIT, "yjit" or "zjit". `revision` may be NULL. What is not known is
 * null. A new reference.
 */
json_t *metrics__of(const struct profile *profile, const struct process_list *processes,
		    const char *jit, const char *revision);
