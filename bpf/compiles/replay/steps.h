/* Under --for-replay: sends the steps of the replay log, with what the JIT looks at in each. */
#pragma once

#include "compiles/replay/items.h"

/* These are called with a walk whose context has been found. */
int send_compile_step(struct walk *walk, struct open_compilation *compilation, __u32 binary);
int send_written_code(struct walk *walk, struct open_compilation *compilation, __u32 binary);
int send_other_step(struct walk *walk, __u32 binary, __u32 kind, __u64 first, __u64 second);
