/* What a probe's hit costs on this machine, measured on two instructions of rbloupe's own. */
#pragma once

#include "trace/kernel/programs.h"

/* Sets shared->trap_ns. Returns why no probe can be in a single process here, or NULL. */
const char *trap_cost__measure(const struct programs *programs);
