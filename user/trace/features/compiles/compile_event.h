/* The events of one compilation, from the kernel side's records. */
#pragma once

#include "compile_records.h"
#include "ruby/jit/compile_sites.h"
#include "trace/session.h"

/* It is unfinished, and lacks its id and its listing. What it refers to has been emitted. */
struct event_compile compile_event__begun(struct tracer *tracer, struct process *process,
					  const struct compile_inputs_record *inputs);
void compile_event__emit_changes(const struct tracer *tracer, const struct process *process,
				 const struct event_compile *event,
				 const struct compile_results_record *results);
