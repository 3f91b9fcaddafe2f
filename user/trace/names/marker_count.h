/* The key for a count that has no stack, but only a frame that says why. */
#pragma once

#include "trace/processes/process_table.h"

/* It names the stack and, if no walk has, the thread. The caller sets the kind and the detail. */
struct count_key marker_count__key(const struct trace *trace, struct ruby_process *process,
				   uint32_t tid, enum frame_marker marker);
