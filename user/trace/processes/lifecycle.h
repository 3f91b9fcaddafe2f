/* Takes a traced process from its entry to its last event, and tells the features of each step. */
#pragma once

#include "trace/processes/process_table.h"

/* Takes over a process that the kernel side has an entry for. */
void lifecycle__add(const struct trace *trace, struct ruby_process *process);
/* `end` is NULL if it is not known how it ended. */
void lifecycle__end(const struct trace *trace, struct ruby_process *process,
		    const struct process_end_record *end);

/* As the recording starts, so that the counters' changes count from there. */
void lifecycle__read_again(const struct trace *trace);
/* At each drain: emits what has changed, and forgets the processes that ended before `now`. */
void lifecycle__refresh(const struct trace *trace, uint64_t now);
