/* What a probe's hit costs on this machine, measured on two instructions of rbloupe's own. */
#pragma once

#include "trace/kernel/programs.h"

/* Sets shared->trap_ns. Returns 0 or a negative errno. */
int trap_cost__measure(const struct programs *programs);
