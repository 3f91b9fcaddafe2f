/* What a compilation did: to the JIT's own variables, and to the perf events of --event-names. */
#pragma once

#include "compiles/compilation.h"

int copy_watched_words(struct open_compilation *compilation, __u64 bias, int is_after);
/* Fills in the changes. Returns how much the VM's compile time grew. */
__u64 compare_watched_words(struct open_compilation *compilation);
int start_perf_events(struct open_compilation *compilation);
int stop_perf_events(struct open_compilation *compilation);
