/* Adds counts to a profile, which is the handlers' context. */
#pragma once

#include "event/event.h"

#define AS_COUNT_HANDLER(name, ...) \
	void counts__on_##name(void *context, const struct event_##name *event);
PLAIN_COUNTS(AS_COUNT_HANDLER)

void counts__on_lost(void *context, const struct event_lost *event);
void counts__on_cpu_time(void *context, const struct event_cpu_time *event);
void counts__on_samples(void *context, const struct event_samples *event);
void counts__on_dispatches(void *context, const struct event_dispatches *event);
void counts__on_exits(void *context, const struct event_exits *event);
void counts__on_allocations(void *context, const struct event_allocations *event);
void counts__on_calls(void *context, const struct event_calls *event);
void counts__on_cpu_limit(void *context, const struct event_cpu_limit *event);

struct profile;

/* Adds up what a moment says beside its time. `state` has been checked. */
void counts__add_moment(struct profile *profile, const struct event_moment *event, uint32_t state);
