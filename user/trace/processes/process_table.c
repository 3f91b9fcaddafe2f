/* The processes that are being traced, from their entry to their last event. */
#include <bpf/bpf.h>

#include "trace/session.h"
#include "util/clock.h"

/* A process that was not seen running is read this seldom: its counters cannot have moved much. */
#define IDLE_REFRESH_DRAINS 10
/* Among many, nor is one until it has been seen to use this much of a second. */
#define MANY_PROCESSES 64
#define BUSY_PERCENT 5
#define MAX_SPAWN_NS (50 * NS_PER_MS)

struct process *roster__find(const struct tracer *tracer, uint32_t id)
{
	struct process *process;

	HASH_FIND(hh, tracer->processes, &id, sizeof(id), process);
	return process;
}

void roster__add(struct tracer *tracer, struct process *process)
{
	process->lacks_first_thread =
		!process->from_birth && proc__live_thread(process->pid) != process->pid;
	crowds__add(tracer, process->binary);
	HASH_ADD(hh, tracer->processes, id, sizeof(process->id), process);
	native__add_process(tracer->native, process, roster__find(tracer, process->parent));
	process__inherit_arguments(process, roster__find(tracer, process->parent));
	tracer->alive++;
	tracer->seen++;
}

void roster__mark_ended(struct tracer *tracer, struct process *process,
			const struct process_end_record *end)
{
	if (process->ended)
		return;
	process->ended = true;
	process->end_unseen = !end;
	process->end = end ? *end : (struct process_end_record){ .time_ns = clock__now() };
	windows__end(tracer, process);
	standing__release(tracer, process);
	crowds__remove(process->binary);
	tracer->alive--;
}

static bool is_in_kernel_table(const struct tracer *tracer, uint32_t id, pid_t pid)
{
	struct process_entry entry;

	return bpf_map_lookup_elem(tracer->programs.maps.processes, &pid, &entry) == 0 &&
	       entry.id == id;
}

void roster__ignore(struct tracer *tracer, uint32_t id, pid_t pid)
{
	if (is_in_kernel_table(tracer, id, pid))
		bpf_map_delete_elem(tracer->programs.maps.processes, &pid);
}

void roster__announce(struct tracer *tracer, struct process *process)
{
	const struct process *parent = roster__find(tracer, process->parent);

	if (process->event)
		return;
	if (parent)
		process->parent_event = parent->event;
	announcer__update(&tracer->announcer, process);
	exit_probes__describe(tracer, process);
	invalidation_probes__describe(tracer, process);
	compile_probes__describe(tracer, process);
	process->activity += 1;
}

/* A fork that went straight on to execute something was never a Ruby program of its own. */
static bool only_spawned(const struct process *process)
{
	return !process->event && process->parent && process->ended && process->end.executed &&
	       process->end.time_ns - process->since_ns < MAX_SPAWN_NS;
}

struct process *roster__owner(const struct tracer *tracer, struct process *process)
{
	struct process *parent =
		only_spawned(process) ? roster__find(tracer, process->parent) : NULL;

	return parent ?: process;
}

/* Whether a new fork may yet turn out to be one of those. */
static bool may_be_spawning(const struct process *process)
{
	return !process->event && process->parent && !process->ended &&
	       clock__now() - process->since_ns < MAX_SPAWN_NS;
}

void roster__announce_new(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		const struct process *parent = roster__find(tracer, process->parent);

		/* A fork that has to wait may outlive its parent's entry. */
		if (parent)
			process->parent_event = parent->event;
		if (!only_spawned(process) && !may_be_spawning(process) &&
		    !process->binary->refused)
			roster__announce(tracer, process);
	}
}

/* A full ring buffer can lose the record of an end. The kernel's table still shows it. */
static void notice_lost_ends(struct tracer *tracer)
{
	uint64_t lost = tracer->programs.shared->lost_ends;

	if (lost == tracer->lost_ends)
		return;
	tracer->lost_ends = lost;
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (!is_in_kernel_table(tracer, process->id, process->pid))
			roster__mark_ended(tracer, process, NULL);
}

/* One that was entered between its exit and the end of its memory has no exit to take it out. */
static void notice_ghosts(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->ended || process->read_cpu_ns || process__cpu_ns(process) ||
		    !is_in_kernel_table(tracer, process->id, process->pid) ||
		    proc__state(process->pid))
			continue;
		roster__ignore(tracer, process->id, process->pid);
		roster__mark_ended(tracer, process, NULL);
	}
}

void roster__read_again(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (!process->ended && process->jit.jit)
			process__read_jit(process);
}

static void refresh(struct tracer *tracer, struct process *process)
{
	/* What was read when it was first seen is the start of every change, and goes out first. */
	roster__announce(tracer, process);
	process__read_title(process);
	process__read_jit(process);
	standing__check(tracer, process);
	announcer__update(&tracer->announcer, process);
	process->activity = 0;
}

static void retire(struct tracer *tracer, struct process *process)
{
	if (!only_spawned(process) && !process->binary->refused)
		refresh(tracer, process);
	cpu_times__end(tracer, process);
	windows__report(tracer, process, true);
	crashes__emit(tracer, process);
	if (process->event)
		announcer__end(&tracer->announcer, process);
	native__remove_process(tracer->native, process);
	HASH_DEL(tracer->processes, process);
	process__free(process);
}

static bool is_due(const struct tracer *tracer, struct process *process)
{
	uint64_t busy =
		tracer->alive > MANY_PROCESSES ? tracer->options.rate_hz * BUSY_PERCENT / 100 : 0;
	uint64_t before = process->refreshed_cpu_ns;

	if (process->activity > busy)
		return true;
	if (!process->event || (tracer->drains + process->id) % IDLE_REFRESH_DRAINS)
		return false;
	process->refreshed_cpu_ns = process->reported_cpu_ns;
	return process->refreshed_cpu_ns != before;
}

void roster__refresh(struct tracer *tracer, uint64_t ended_ns, bool all)
{
	struct process *process, *next;

	notice_lost_ends(tracer);
	notice_ghosts(tracer);
	HASH_ITER(hh, tracer->processes, process, next) {
		if (process->ended && process->end.time_ns < ended_ns) {
			retire(tracer, process);
			continue;
		}
		if (!process->ended && (all || is_due(tracer, process)))
			refresh(tracer, process);
		/* It may be writing its core. */
		if (tracer->finishing)
			crashes__emit(tracer, process);
	}
}
