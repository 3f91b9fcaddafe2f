/* Emits each process's resident memory and GC.stat's counters, as it starts and while it runs. */
#include "host/proc.h"
#include "trace/feature.h"
#include "trace/processes/announcer.h"
#include "trace/processes/process_table.h"
#include "util/clock.h"

struct memory_reader {
	const struct trace *trace;
	size_t slot; /* of a struct last_reading */
};

struct last_reading {
	struct event_memory event;
	uint64_t read_ns, born_ns;
	bool is_pending;
};

static void *open_memory(const struct trace *trace)
{
	size_t slot = process_table__reserve(trace->processes, sizeof(struct last_reading));

	return COPY_OF((struct memory_reader){ trace, slot });
}

static void read_process(const struct memory_reader *reader, struct ruby_process *process)
{
	const struct gc_stats *stats = process->binary->ruby->gc_stats;
	struct last_reading *last = process__state(process, reader->slot);
	struct live_vm vm = process__own_vm(process);
	struct resident_memory resident;
	uint64_t values[GC_STAT_COUNT] = { 0 };

	if (process->ended)
		return;
	/* One Ractor's counters are not the process's. */
	if (stats && live_vm__has_several_heaps(&vm))
		stats = NULL;
	resident = proc__resident(process->pid);
	/* This also shows that the pid was still that of the same program. */
	if (!resident.bytes || !(stats ? gc_stats__read(stats, &vm.memory, process->bias, values)
				       : process__has_vm(process)))
		return;
	if (!last->read_ns)
		last->born_ns = process->from_birth ? process->since_ns
						    : clock__now() - proc__age_ns(process->pid);
	last->read_ns = clock__now();
	last->is_pending = true;
	last->event = (struct event_memory){
		.resident_bytes = resident.bytes,
		.anonymous_bytes = resident.anonymous_bytes,
		.heap_bytes = stats ? values[GC_STAT_heap_allocated_pages] * stats->page_bytes : 0,
		.known = stats ? stats->known : 0,
		.is_marking = stats && gc_stats__is_marking(&vm),
		.age_ns = last->read_ns - last->born_ns,
	};
	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++)
		*GC_STAT_IN(&last->event, stat) = values[stat];
}

static void emit_pending(void *state, struct ruby_process *process)
{
	const struct memory_reader *reader = state;
	struct last_reading *last = process__state(process, reader->slot);

	if (!last->is_pending || !process->event)
		return;
	last->is_pending = false;
	last->event.process = process->event;
	last->event.at_ns = announcer__elapsed(reader->trace->announcer, last->read_ns);
	listeners__emit(reader->trace->listeners,
			&(struct event){ .kind = EVENT_memory, .memory = last->event });
}

static void read_fork(void *state, struct ruby_process *process)
{
	if (process->parent)
		read_process(state, process);
}

static void read_again(void *state, struct ruby_process *process)
{
	emit_pending(state, process);
	read_process(state, process);
	emit_pending(state, process);
}

/* A part's changes count from the last reading of the part before. */
static void repeat(void *state, struct ruby_process *process)
{
	struct last_reading *last =
		process__state(process, ((const struct memory_reader *)state)->slot);

	last->is_pending = last->read_ns;
	emit_pending(state, process);
}

const struct feature memory_feature = {
	.open = open_memory,
	.process_added = read_fork,
	.describe = emit_pending,
	.process_read = read_again,
	.part_begun = repeat,
};
