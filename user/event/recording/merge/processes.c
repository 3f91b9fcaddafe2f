#include "event/recording/merge/processes.h"

#include <stdlib.h>

#define GAP_REASON "a part of the run is missing"

struct merged_process {
	uint32_t id;
	const struct merge_part *first_part, *last_part;
	bool ended;
	bool counting_told, counting, missed;
	bool reading_held; /* it is emitted only if one of its counters has changed */
	struct event_invalidation_counting invalidations;
	struct event_compile_recording compiles;
};

static struct merged_process *find(const struct merge_processes *processes,
				   const struct number_map *map, uint64_t key)
{
	uint32_t number = key ? number_map__get(map, key) : 0;

	return number ? &processes->items[number - 1] : NULL;
}

static bool define(struct merge_processes *processes, const struct merge_part *part,
		   struct merge_numbering *numbering, struct event_process *event)
{
	struct merged_process *known = find(processes, &processes->by_key, event->key);
	uint32_t id;

	if (known && known->last_part + 1 == part) {
		known->last_part = part;
		number_map__set(&numbering->ids[ROLE_PROCESS], event->id, known->id);
		return false;
	}
	id = ++processes->ids->last[ROLE_PROCESS];
	number_map__set(&numbering->ids[ROLE_PROCESS], event->id, id);
	ARRAY_PUSH(processes->present, processes->present_count, processes->present_capacity,
		   (uint32_t)processes->count);
	ARRAY_PUSH(processes->items, processes->count, processes->capacity,
		   (struct merged_process){ .id = id, .first_part = part, .last_part = part });
	number_map__set(&processes->by_id, id, processes->count);
	number_map__set(&processes->by_key, event->key, processes->count);
	event->id = id;
	event->key = 0;
	if (processes->plan->names_hosts && !event->host.length)
		event->host = merge_part__host(part);
	return true;
}

static void give_reason(struct text *reason)
{
	if (!reason->length)
		*reason = text__of(GAP_REASON);
}

/* Whatever was counted of a run with a gap is only a lower bound. */
static void mark_inexact(const struct merge_processes *processes, struct merged_process *process,
			 uint64_t at_ns)
{
	const struct listeners *out = processes->ids->out;

	if (!processes->chain->run_has_gap)
		return;
	if (process->counting)
		listeners__emit(out, EVENT(exit_counting, .process = process->id, .at_ns = at_ns,
					   .reason = text__of(GAP_REASON)));
	give_reason(&process->invalidations.yjit_reason);
	give_reason(&process->invalidations.zjit_reason);
	if (process->invalidations.process)
		listeners__emit(out,
				&(struct event){ .kind = EVENT_invalidation_counting,
						 .invalidation_counting = process->invalidations });
	give_reason(&process->compiles.reason);
	if (process->compiles.process)
		listeners__emit(out, &(struct event){ .kind = EVENT_compile_recording,
						      .compile_recording = process->compiles });
}

/* Returns whether it differs from the counter's last value. */
static bool keep_stat(struct merge_processes *processes, const struct event_stat *stat)
{
	uint64_t key = stat->process << 32 | stat->name;
	uint32_t number = number_map__get(&processes->by_counter, key);
	struct event_stat last;

	if (!number) {
		ARRAY_PUSH(processes->stats, processes->stat_count, processes->stat_capacity,
			   *stat);
		number_map__set(&processes->by_counter, key, processes->stat_count);
		return true;
	}
	last = processes->stats[number - 1];
	processes->stats[number - 1] = *stat;
	return last.value != stat->value || last.withdrawn != stat->withdrawn;
}

static bool take_stat(struct merge_processes *processes, struct merged_process *process,
		      const struct event_stat *stat)
{
	if (processes->chain->count > 1 && keep_stat(processes, stat) && process->reading_held) {
		process->reading_held = false;
		listeners__emit(processes->ids->out, EVENT(stats_reading, .process = process->id));
	}
	return !process->reading_held;
}

/* A part repeats the earlier state. That is kept only if it makes a count less exact. */
static bool take_counting(struct merged_process *process, const struct event_exit_counting *event,
			  bool repeats)
{
	bool is_worse =
		process->counting && (!event->counting || (event->missed && !process->missed));

	if (repeats && process->counting_told && !is_worse)
		return false;
	process->counting_told = true;
	process->counting = event->counting;
	process->missed |= event->missed;
	return true;
}

/* The process that an event is about, or 0. */
static uint64_t subject_of(const struct event *event)
{
	const struct field_schema *field = event_schema__by_number(event->kind)->fields;

	while (field->name && field->role != ROLE_PROCESS)
		field++;
	return field->name ? EVENT_FIELD(const event_uint, event, field) : 0;
}

bool merge_processes__take(struct merge_processes *processes, const struct merge_part *part,
			   struct merge_numbering *numbering, bool opening, struct event *event)
{
	struct merged_process *process = find(processes, &processes->by_id, subject_of(event));
	bool repeats = process && opening && process->first_part != part;

	if (event->kind == EVENT_process)
		return define(processes, part, numbering, &event->process);
	if (!process)
		return true;
	switch (event->kind) {
	case EVENT_process_end:
		mark_inexact(processes, process, event->process_end.until_ns);
		process->ended = true;
		return true;
	case EVENT_exit_counting:
		return take_counting(process, &event->exit_counting, repeats);
	case EVENT_invalidation_counting:
		process->invalidations = event->invalidation_counting;
		return true;
	case EVENT_compile_recording:
		process->compiles = event->compile_recording;
		return true;
	case EVENT_stats_reading:
		process->reading_held = repeats && !event->stats_reading.at_exit &&
					!event->stats_reading.after_reset;
		return !process->reading_held;
	case EVENT_stat:
		return take_stat(processes, process, &event->stat);
	default:
		return true;
	}
}

static void end_process(const struct merge_processes *processes, struct merged_process *process)
{
	const struct merge_chain *chain = processes->chain;
	const struct merge_part *last = process->last_part;
	uint64_t until_ns =
		chain->from_ns + (last->wall_ns - chain->parts->wall_ns) + last->duration_ns;

	mark_inexact(processes, process, until_ns);
	if (until_ns < processes->plan->duration_ns)
		listeners__emit(processes->ids->out, EVENT(process_end, .process = process->id,
							   .until_ns = until_ns, .outlived = true));
}

void merge_processes__end_part(struct merge_processes *processes, const struct merge_part *part)
{
	bool is_last = part == &processes->chain->parts[processes->chain->count - 1];
	size_t kept = 0;

	for (size_t i = 0; i < processes->present_count; i++) {
		struct merged_process *process = &processes->items[processes->present[i]];

		if (process->ended)
			continue;
		if (is_last || process->last_part != part)
			end_process(processes, process);
		else
			processes->present[kept++] = processes->present[i];
	}
	processes->present_count = kept;
}

void merge_processes__free(struct merge_processes *processes)
{
	free(processes->items);
	free(processes->present);
	free(processes->stats);
	number_map__free(&processes->by_id);
	number_map__free(&processes->by_key);
	number_map__free(&processes->by_counter);
}
