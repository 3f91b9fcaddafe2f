#include "trace/limit_watch.h"

#include <inttypes.h>

#include "trace/counts.h"

#define RETRY_DRAINS 5

enum told {
	TOLD_MEMORY = 1 << 0,
	TOLD_PROCESSES = 1 << 1,
	TOLD_THREADS = 1 << 2,
	TOLD_STACKS = 1 << 3,
	TOLD_FRAMES = 1 << 4,
	TOLD_BINARIES = 1 << 5,
};

/* Those bits are for this part. Above them are the same for the whole run. */
#define PART_BITS 8

void limit_watch__free(struct limit_watch *watch)
{
	number_map__free(&watch->turned_away);
	number_map__free(&watch->earlier);
}

static void tell(struct limit_watch *watch, enum told what, const char *name, uint64_t limit,
		 const char *effect)
{
	__cleanup(cleanup_free) char *message = NULL;

	if (watch->told & what)
		return;
	message = xasprintf("--limit %s=%" PRIu64 " was reached, so %s", name, limit, effect);
	/* Every part says it, and the log says it once. */
	if (watch->told & what << PART_BITS)
		listeners__emit(watch->trace->listeners,
				EVENT(notice, .message = text__of(message)));
	else
		sentences__add(watch->trace->notices, "%s", message);
	watch->told |= what | what << PART_BITS;
}

static void tell_of_limits(struct limit_watch *watch)
{
	const struct trace *trace = watch->trace;
	struct dictionary_drops drops = dictionary__drops(trace->dictionary);
	const struct limits *limits = &trace->options.limits;

	if (watch->out_of_memory)
		tell(watch, TOLD_MEMORY, "memory", limits->memory,
		     "new stacks count as [stack dropped], and new processes are not followed");
	if (watch->told & TOLD_MEMORY)
		return;
	if (watch->had_no_room && trace->processes->alive >= limits->processes)
		tell(watch, TOLD_PROCESSES, "processes", limits->processes,
		     "further Rubies are not followed until there is room");
	/* The notice of the first that was refused is in one part only. */
	else if (watch->had_no_room && trace->options.part_ns && !catalog__room(trace->catalog))
		tell(watch, TOLD_BINARIES, "binaries", limits->binaries,
		     "Rubies of other binaries are not followed until there is room");
	if (watch->dropped_threads)
		tell(watch, TOLD_THREADS, "threads", limits->threads,
		     "a process's further threads count as one");
	if (drops.stacks)
		tell(watch, TOLD_STACKS, "stacks", limits->stacks,
		     "new stacks count as [stack dropped]");
	if (drops.frames)
		tell(watch, TOLD_FRAMES, "frames", limits->frames,
		     "new frames show as [frame dropped]");
}

void limit_watch__update(struct limit_watch *watch)
{
	const struct trace *trace = watch->trace;
	uint64_t lost = trace->shared->lost[LOSS_PROCESSES];
	const struct limits *limits = &trace->options.limits;

	watch->rss_bytes = proc__resident(0).bytes;
	watch->out_of_memory = trace->started && watch->rss_bytes > limits->memory;
	dictionary__set_room(
		trace->dictionary,
		(struct dictionary_room){ limits->stacks, limits->frames, watch->out_of_memory });
	tell_of_limits(watch);
	/* A full ring buffer has kept a process from being entered. */
	if (lost != watch->lost_in_kernel)
		trace->processes->must_scan = true;
	watch->lost_in_kernel = lost;
	if (watch->had_no_room && trace->drains % RETRY_DRAINS == 0)
		trace->processes->must_scan = true;
}

void limit_watch__add_thread(struct limit_watch *watch, struct ruby_process *process,
			     const struct thread_record *record)
{
	uint64_t most = watch->out_of_memory ? 1 : watch->trace->options.limits.threads;

	watch->dropped_threads |= !thread_table__add(&process->threads, record, most);
}

void limit_watch__turn_away(struct limit_watch *watch, pid_t pid, bool for_room)
{
	const struct trace *trace = watch->trace;

	counts__lose(trace->counts, LOSS_PROCESSES,
		     !number_map__get(&watch->turned_away, pid) &&
			     !number_map__get(&watch->earlier, pid));
	number_map__set(&watch->turned_away, pid, 1);
	watch->had_no_room |= for_room;
	/* Only a scan tells which of them are gone. */
	if (watch->turned_away.count > watch->earlier.count + MAX_PROCESSES)
		trace->processes->must_scan = true;
}

void limit_watch__begin_scan(struct limit_watch *watch)
{
	number_map__free(&watch->earlier);
	watch->earlier = watch->turned_away;
	watch->turned_away = (struct number_map){ 0 };
	watch->had_no_room = false;
}

void limit_watch__begin_part(struct limit_watch *watch)
{
	watch->told &= ~0U << PART_BITS;
	watch->dropped_threads = false;
}
