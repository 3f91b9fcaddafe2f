/* The last few seconds of a live trace. What is older is forgotten, but for the names of code. */
#pragma once

#include "profile/model.h"
#include "profile/profile.h"

#define MAX_RECENT_SECONDS 60

struct recent;

struct recent_span {
	uint64_t clocks; /* so far */
	uint64_t from_ns, until_ns;
	uint64_t lost[LOSS_COUNT];
};

struct recent *recent__new(unsigned int seconds) __attribute__((returns_nonnull));
void recent__free(struct recent *recent);

/* Adds events to `recent`, which must outlive it. Any sequence of events is safe. */
struct listener recent__listener(struct recent *recent);

/*
 * Holds the start event, and the names, frames and stacks that the counts refer to. A count's
 * thread tells only its endpoint.
 */
const struct profile *recent__code(const struct recent *recent);

struct recent_span recent__span(const struct recent *recent);

/*
 * The processes that are alive or have counts in the span. Their counts, totals and windows are
 * those of the span, and hold until the next event. The caller frees the list.
 */
struct process_list recent__processes(const struct recent *recent);
/* The id that one of those has in the events. */
uint64_t recent__id_of(const struct process *process);
