#include "trace/names/marker_count.h"

#include <stdlib.h>

/* With a marker added, the id of a stack; with a tid, of a thread. All the others are hashes. */
#define MADE_UP_ID (1ULL << 32)

static uint64_t thread_of(const struct trace *trace, struct ruby_process *process, uint32_t tid)
{
	struct thread_record unnamed = { .id = MADE_UP_ID + tid,
					 .tid = tid,
					 .flags = (pid_t)tid == process->pid ? THREAD_IS_MAIN : 0 };

	for (size_t i = process->threads.count; i-- > 0;) {
		const struct thread_record *known = &process->threads.items[i].record;

		if (known->tid == tid && !(known->flags & THREAD_IN_FIBER))
			return known->id;
	}
	thread_table__add(&process->threads, &unnamed, trace->options.limits.threads);
	return unnamed.id;
}

struct count_key marker_count__key(const struct trace *trace, struct ruby_process *process,
				   uint32_t tid, enum frame_marker marker)
{
	__cleanup(cleanup_free) struct stack_record *stack = xcalloc(1, sizeof(*stack));

	stack->type = RECORD_STACK;
	stack->id = MADE_UP_ID + marker;
	stack->entries[stack->depth++] = marker;
	dictionary__add_record(trace->dictionary, stack);
	return (struct count_key){ .stack = stack->id,
				   .thread = thread_of(trace, process, tid),
				   .process = process->id };
}
