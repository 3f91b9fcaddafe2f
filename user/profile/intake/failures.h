/* Adds crashes, and what --diagnose kept, to a profile, which is the handlers' context. */
#pragma once

#include "event/event.h"

void profile_failures__on_crash(void *context, const struct event_crash *event);
void profile_failures__on_failure(void *context, const struct event_failure *event);
void profile_failures__on_left_out(void *context, const struct event_failures_left_out *event);
