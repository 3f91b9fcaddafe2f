/* Tells the HTML report what its counts measure, and how to weigh, split and word them. */
#pragma once

#include <jansson.h>

#include "analysis/measure.h"

/* The column of a time's count is its share. Idle time, and any other measure, have their own. */
static inline uint32_t html_measures__column(enum measure_id id, bool is_estimate)
{
	return SHARE_COUNT + 2 * id + is_estimate;
}

/* What goes before a count that is an estimate or a lower bound; NULL if it is not known. */
const char *html_measures__mark(bool is_known, bool is_exact, bool is_estimate);

/* An array, by share. */
json_t *html_measures__shares(void);
/* An array of every measure, as these processes have it. */
json_t *html_measures__of(const struct profile *profile, const struct process_list *processes);
