/* Sorts the kernel side's items into steps, and adds each step to the log as it ends. */
#pragma once

#include "trace/features/compiles/replay/replay_log.h"

/* `log` may be NULL. */
void step_items__take(struct replay_log *log, const struct replay_record *record);
