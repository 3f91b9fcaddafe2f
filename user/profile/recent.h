/* The last few seconds of a live trace. What is older is forgotten, but for the names of code. */
#pragma once

#include "analysis/recent_row.h"

#define MAX_RECENT_SECONDS 60

struct recent;

struct recent *recent__new(unsigned int seconds) __attribute__((returns_nonnull));
/* Accepts NULL. */
void recent__free(struct recent *recent);

/* Adds events to `recent`, which must outlive it. Any sequence of events is safe. */
struct listener recent__listener(struct recent *recent);

/* Holds the start event, and the names, frames and stacks that the counts refer to. */
const struct profile *recent__code(const struct recent *recent);

struct recent_span recent__span(const struct recent *recent);

/* The processes that are alive or have counts in the span. The caller frees the array. */
struct recent_row *recent__rows(const struct recent *recent, size_t *count);
