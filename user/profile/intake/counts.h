/* Adds counts to a profile, which is the handlers' context. */
#pragma once

#include "event/event.h"

void counts__on_lost(void *context, const struct event_lost *event);
void counts__on_samples(void *context, const struct event_samples *event);
void counts__on_cpu_time(void *context, const struct event_cpu_time *event);
void counts__on_waits(void *context, const struct event_waits *event);
void counts__on_dispatches(void *context, const struct event_dispatches *event);
void counts__on_exits(void *context, const struct event_exits *event);
void counts__on_invalidations(void *context, const struct event_invalidations *event);
