/* What the name of one of a JIT's counters says about it. */
#pragma once

#include <stdbool.h>

#define EXIT_PREFIX "exit_"
#define RESET_REASON "the program called reset_stats!"

/* Whether reset_stats! sets this counter, or a part of it, to zero. */
bool jit_counters__is_resettable(const char *name);
bool jit_counters__counts_side_exits(const char *name);
/* Whether the VM moves it even while no JIT is on. */
bool jit_counters__runs_without_jit(const char *name);
