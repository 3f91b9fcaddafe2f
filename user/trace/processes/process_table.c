#include "trace/processes/process_table.h"

#include <sys/param.h>

#include "util/clock.h"

#define MAX_SPAWN_NS (50 * NS_PER_MS)

void process_table__free(struct process_table *table)
{
	struct ruby_process *process = table->first, *next;

	HASH_CLEAR(hh, table->first);
	for (; process; process = next) {
		next = process->hh.next;
		process__free(process);
	}
}

size_t process_table__reserve(struct process_table *table, size_t size)
{
	size_t slot = table->state_size;

	table->state_size += roundup(size, _Alignof(max_align_t));
	return slot;
}

struct ruby_process *process_table__find(const struct process_table *table, uint32_t id)
{
	struct ruby_process *process;

	HASH_FIND(hh, table->first, &id, sizeof(id), process);
	return process;
}

void process_table__read_clocks(struct process_table *table)
{
	FOR_EACH_TRACED(process, table->trace) {
		uint64_t before_ns = process->span_cpu_ns ?: process->first_cpu_ns;

		process->span_cpu_ns = process__cpu_ns(process);
		process->span_used_ns =
			process->span_cpu_ns > before_ns ? process->span_cpu_ns - before_ns : 0;
		process->span_ns = clock__now();
		if (!table->trace->started)
			process->first_cpu_ns = process->span_cpu_ns;
	}
}

void process_table__announce(struct process_table *table, struct ruby_process *process)
{
	const struct ruby_process *parent;

	if (process->event)
		return;
	parent = process_table__find(table, process->parent);
	if (parent)
		process->parent_event = parent->event;
	announcer__update(table->trace->announcer, process);
	CALL_FEATURES(table->trace, describe, process);
	process->activity += 1;
}

bool process_table__only_spawned(const struct ruby_process *process)
{
	return !process->event && process->parent && process->ended && process->end.executed &&
	       process->end.time_ns - process->since_ns < MAX_SPAWN_NS;
}

struct ruby_process *process_table__owner(const struct process_table *table,
					  struct ruby_process *process)
{
	struct ruby_process *parent = process_table__only_spawned(process)
					      ? process_table__find(table, process->parent)
					      : NULL;

	return parent ?: process;
}

/* Whether a new fork may yet turn out to be one of those. */
static bool may_be_spawning(const struct ruby_process *process)
{
	return !process->event && process->parent && !process->ended &&
	       clock__now() - process->since_ns < MAX_SPAWN_NS;
}

void process_table__announce_new(struct process_table *table)
{
	FOR_EACH_TRACED(process, table->trace) {
		const struct ruby_process *parent = process_table__find(table, process->parent);

		/* A fork that has to wait may outlive its parent's entry. */
		if (parent)
			process->parent_event = parent->event;
		if (!process_table__only_spawned(process) && !may_be_spawning(process) &&
		    !process->binary->refused)
			process_table__announce(table, process);
	}
}
