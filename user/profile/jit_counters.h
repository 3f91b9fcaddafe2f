/* What a program's own call of reset_stats! does to its JIT's counters. */
#pragma once

#include "profile/model.h"

#define RESET_REASON "the program called reset_stats!"

/* Whether reset_stats! sets this counter, or a part of it, to zero. */
bool counter_resets__clears(const char *name);

/* Call it before `counter` takes the event's value. A count that falls shows a reset. */
void counter_resets__watch(struct readings *readings, struct counter *counter, const char *name,
			   const struct event_stat *event);
