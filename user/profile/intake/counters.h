/* Adds readings of a JIT's counters to a profile, which is the handlers' context. */
#pragma once

#include "event/event.h"

void counters__on_reading(void *context, const struct event_stats_reading *event);
void counters__on_stat(void *context, const struct event_stat *event);
