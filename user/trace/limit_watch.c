/*
 * At a limit, what is known stays and what is new gives way: code that is hot was met early, so the
 * stacks, frames and threads that come after millions of others are the rare ones.
 */
#include <inttypes.h>

#include "trace/session.h"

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

static void tell(struct tracer *tracer, enum told what, const char *name, uint64_t limit,
		 const char *effect)
{
	__cleanup(cleanup_free) char *message = NULL;

	if (tracer->pressure.told & what)
		return;
	message = xasprintf("--limit %s=%" PRIu64 " was reached, so %s", name, limit, effect);
	/* Every part says it, and the log says it once. */
	if (tracer->pressure.told & what << PART_BITS)
		listeners__emit(tracer->listeners, EVENT(notice, .message = text__of(message)));
	else
		tracer__notice(tracer, "%s", message);
	tracer->pressure.told |= what | what << PART_BITS;
}

static void tell_of_limits(struct tracer *tracer)
{
	struct dictionary_drops drops = dictionary__drops(tracer->dictionary);
	const struct limits *limits = &tracer->options.limits;
	const struct pressure *pressure = &tracer->pressure;

	if (pressure->out_of_memory)
		tell(tracer, TOLD_MEMORY, "memory", limits->memory,
		     "new stacks count as [stack dropped], and new processes are not followed");
	if (pressure->told & TOLD_MEMORY)
		return;
	if (pressure->had_no_room && tracer->alive >= limits->processes)
		tell(tracer, TOLD_PROCESSES, "processes", limits->processes,
		     "further Rubies are not followed until there is room");
	/* The notice of the first that was refused is in one part only. */
	else if (pressure->had_no_room && tracer->options.part_ns &&
		 !catalog__room(tracer->catalog))
		tell(tracer, TOLD_BINARIES, "binaries", limits->binaries,
		     "Rubies of other binaries are not followed until there is room");
	if (pressure->dropped_threads)
		tell(tracer, TOLD_THREADS, "threads", limits->threads,
		     "a process's further threads count as one");
	if (drops.stacks)
		tell(tracer, TOLD_STACKS, "stacks", limits->stacks,
		     "new stacks count as [stack dropped]");
	if (drops.frames)
		tell(tracer, TOLD_FRAMES, "frames", limits->frames,
		     "new frames show as [frame dropped]");
}

void pressure__update(struct tracer *tracer)
{
	uint64_t lost = tracer->programs.shared->lost[LOSS_PROCESSES];
	const struct limits *limits = &tracer->options.limits;
	struct pressure *pressure = &tracer->pressure;

	pressure->rss_bytes = proc__own_rss();
	pressure->out_of_memory = tracer->started && pressure->rss_bytes > limits->memory;
	dictionary__set_room(tracer->dictionary,
			     (struct dictionary_room){ limits->stacks, limits->frames,
						       pressure->out_of_memory });
	tell_of_limits(tracer);
	/* A full ring buffer has kept a process from being entered. */
	tracer->must_scan |= lost != pressure->lost_in_kernel;
	pressure->lost_in_kernel = lost;
	tracer->must_scan |= pressure->had_no_room && tracer->drains % RETRY_DRAINS == 0;
}

void pressure__turn_away(struct tracer *tracer, pid_t pid, bool for_room)
{
	struct pressure *pressure = &tracer->pressure;

	tracer->lost[LOSS_PROCESSES] += !number_map__get(&pressure->turned_away, pid) &&
					!number_map__get(&pressure->earlier, pid);
	number_map__set(&pressure->turned_away, pid, 1);
	pressure->had_no_room |= for_room;
	/* Only a scan tells which of them are gone. */
	tracer->must_scan |= pressure->turned_away.count > pressure->earlier.count + MAX_PROCESSES;
}

void pressure__begin_scan(struct tracer *tracer)
{
	struct pressure *pressure = &tracer->pressure;

	number_map__free(&pressure->earlier);
	pressure->earlier = pressure->turned_away;
	pressure->turned_away = (struct number_map){ 0 };
	pressure->had_no_room = false;
}

void pressure__begin_part(struct tracer *tracer)
{
	tracer->pressure.told &= ~0U << PART_BITS;
	tracer->pressure.dropped_threads = false;
}

void pressure__free(struct pressure *pressure)
{
	number_map__free(&pressure->turned_away);
	number_map__free(&pressure->earlier);
}
