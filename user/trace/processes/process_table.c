#include "trace/processes/process_table.h"

#include <sys/param.h>

#include "util/clock.h"

#define MAX_SPAWN_NS (50 * NS_PER_MS)

struct process_table {
	const struct trace *trace;
	struct ruby_process *processes; /* a hash table, by id */
	size_t state_size;
	size_t alive, seen;
	bool must_scan;
};

struct process_table *process_table__new(const struct trace *trace)
{
	return COPY_OF((struct process_table){ .trace = trace });
}

void process_table__free(struct process_table *table)
{
	struct ruby_process *process = table->processes, *next;

	HASH_CLEAR(hh, table->processes);
	for (; process; process = next) {
		next = process->hh.next;
		process__free(process);
	}
	free(table);
}

size_t process_table__reserve(struct process_table *table, size_t size)
{
	size_t slot = table->state_size;

	table->state_size += roundup(size, _Alignof(max_align_t));
	return slot;
}

void process_table__add(struct process_table *table, struct ruby_process *process)
{
	process->states = xcalloc(1, table->state_size);
	HASH_ADD(hh, table->processes, id, sizeof(process->id), process);
	table->alive++;
	table->seen++;
}

void process_table__count_end(struct process_table *table, const struct ruby_process *process)
{
	table->alive--;
	/* It was never traced after all. */
	table->seen -= process->binary->refused && !process->event;
}

void process_table__remove(struct process_table *table, struct ruby_process *process)
{
	HASH_DEL(table->processes, process);
	process__free(process);
}

struct ruby_process *process_table__first(const struct process_table *table)
{
	return table->processes;
}

struct ruby_process *process_table__find(const struct process_table *table, uint32_t id)
{
	struct ruby_process *process;

	HASH_FIND(hh, table->processes, &id, sizeof(id), process);
	return process;
}

size_t process_table__alive(const struct process_table *table)
{
	return table->alive;
}

size_t process_table__seen(const struct process_table *table)
{
	return table->seen;
}

void process_table__ask_for_scan(struct process_table *table)
{
	table->must_scan = true;
}

bool process_table__take_scan_request(struct process_table *table)
{
	bool was_asked = table->must_scan;

	table->must_scan = false;
	return was_asked;
}

void process_table__read_clocks(struct process_table *table)
{
	FOR_EACH_TRACED(process, table->trace) {
		process->span_cpu_ns = process__cpu_ns(process);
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
