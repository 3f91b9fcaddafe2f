/* What the JIT saw in the frame at one step. Of a value, only what could steer it there is kept. */
#pragma once

#include "trace/features/compiles/replay/replay_log.h"

/* What the JIT saw at a step, as a shared ingredient; 0 if it saw nothing. */
uint32_t peeks__of(struct replay_log *log, const struct step_items *items);
