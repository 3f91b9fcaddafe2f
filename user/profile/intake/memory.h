/* Takes readings of a process's memory into a profile. */
#pragma once

#include "profile/model.h"

void memory__on_reading(void *context, const struct event_memory *event);
