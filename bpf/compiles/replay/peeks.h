/* Which values and methods the JIT looks at for each kind of instruction. */
#pragma once

#include "compiles/replay/items.h"

/* Adds the jobs for the innermost frame, which is at its instruction. */
int add_peeks(struct walk *walk, struct step_reader *reader, __u64 frame);
