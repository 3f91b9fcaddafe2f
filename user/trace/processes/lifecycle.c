#include "trace/processes/lifecycle.h"

#include <sys/param.h>

#include "trace/binaries/crowds.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/process_map.h"
#include "util/clock.h"

/* A process that was not seen running is read this seldom: its counters cannot have moved much. */
#define IDLE_REFRESH_DRAINS 10
#define MOST_IDLE_REFRESHES 20 /* in a drain */
/* Among many, nor is one until it has been seen to use this much of a second. */
#define MANY_PROCESSES 64
#define BUSY_PERCENT 5

void lifecycle__add(const struct trace *trace, struct ruby_process *process)
{
	struct process_table *table = trace->processes;
	const struct ruby_process *parent = process_table__find(table, process->parent);

	process->lacks_first_thread =
		!process->from_birth && proc__live_thread(process->pid) != process->pid;
	crowds__add(trace, process->binary);
	process->states = xcalloc(1, table->state_size);
	HASH_ADD(hh, table->first, id, sizeof(process->id), process);
	table->alive++;
	table->seen++;
	CALL_FEATURES(trace, process_added, process);
	/* So that a fork's title cannot repeat them either. */
	if (parent && parent->arguments && !process->arguments)
		process->arguments = xstrdup(parent->arguments);
	/* Should the kernel side fail to copy a short fork's counters, this is all there is. */
	if (process->parent)
		process__read_jit(process);
	lasting_probes__add_process(trace->lasting, process);
}

void lifecycle__end(const struct trace *trace, struct ruby_process *process,
		    const struct process_end_record *end)
{
	if (process->ended)
		return;
	process->ended = true;
	process->end_unseen = !end;
	process->end = end ? *end : (struct process_end_record){ .time_ns = clock__now() };
	CALL_FEATURES(trace, process_ended, process);
	lasting_probes__release(trace->lasting, process);
	crowds__remove(process->binary);
	trace->processes->alive--;
	/* It was never traced after all. */
	trace->processes->seen -= process->binary->refused && !process->event;
}

/*
 * A full ring buffer can lose the record of an end, which leaves the process without an entry. One
 * that was entered after its exit, while it still had its memory, keeps an entry for ever.
 */
static void notice_unseen_ends(const struct trace *trace)
{
	bool any_lost = __atomic_exchange_n(&trace->shared->lost_ends, 0, __ATOMIC_SEQ_CST);
	struct process_entry entry;

	FOR_EACH_TRACED(process, trace) {
		if (process->ended)
			continue;
		if (any_lost && !process_map__find(trace->bpf, process->pid, process->id, &entry)) {
			lifecycle__end(trace, process, NULL);
		} else if (!process->span_cpu_ns && !process__cpu_ns(process) &&
			   !proc__state(process->pid) &&
			   process_map__remove(trace->bpf, process->pid, process->id)) {
			process_map__set_known(trace->bpf, process->pid, false);
			lifecycle__end(trace, process, NULL);
		}
	}
}

void lifecycle__read_again(const struct trace *trace)
{
	FOR_EACH_TRACED(process, trace)
		if (!process->ended && process->jit.jit)
			process__read_jit(process);
}

static void refresh(const struct trace *trace, struct ruby_process *process)
{
	/* What was read when it was first seen is the start of every change, and goes out first. */
	process_table__announce(trace->processes, process);
	process__read_title(process);
	process__read_jit(process);
	CALL_FEATURES(trace, process_read, process);
	announcer__update(trace->announcer, process);
	process->activity = 0;
}

static void retire(const struct trace *trace, struct ruby_process *process)
{
	if (!process_table__only_spawned(process) && !process->binary->refused)
		refresh(trace, process);
	CALL_FEATURES(trace, process_gone, process);
	if (process->event)
		announcer__end(trace->announcer, process);
	HASH_DEL(trace->processes->first, process);
	process__free(process);
}

static bool is_due(const struct trace *trace, struct ruby_process *process)
{
	uint64_t busy = trace->processes->alive > MANY_PROCESSES
				? trace->options.rate_hz * BUSY_PERCENT / 100
				: 0;
	uint64_t before = process->refreshed_cpu_ns;
	uint64_t drains = MAX(IDLE_REFRESH_DRAINS, trace->processes->alive / MOST_IDLE_REFRESHES);

	if (process->activity > busy)
		return true;
	if (!process->event || (trace->drains + process->id) % drains)
		return false;
	process->refreshed_cpu_ns = process->span_cpu_ns;
	return process->refreshed_cpu_ns != before;
}

void lifecycle__refresh(const struct trace *trace, uint64_t now)
{
	struct ruby_process *process = trace->processes->first, *next;

	notice_unseen_ends(trace);
	for (; process; process = next) {
		next = process->hh.next;
		if (process->ended && (trace->finishing || process->end.time_ns < now))
			retire(trace, process);
		else if (!process->ended && (trace->finishing || is_due(trace, process)))
			refresh(trace, process);
	}
}
