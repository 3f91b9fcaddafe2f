#include "event/recording/merge/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "event/binary_codec.h"
#include "event/recording/merge/header.h"
#include "event/recording/merge/processes.h"

/* The chains of a plan are interleaved, a tick at a time, under one clock. */

/* The tracer's own period, and how far a chain may run ahead of such steps, or behind. */
#define STEP_NS ((int64_t)NS_PER_S)
#define SLACK_NS (STEP_NS / 4)
#define MAX_QUOTED_BYTES 2048

/* A chain that is being played. Its next tick is the events up to the next clock that rises. */
struct source {
	const struct merge_chain *chain;
	const struct merge_part *part;
	struct text events;
	struct merge_numbering numbering;
	struct merge_processes processes;
	uint64_t from_ns, until_ns; /* the time that the tick covers */
	uint64_t due_ns;	    /* the merge's clock for it */
	int64_t lead_ns;	    /* of its ticks over the steps, within the slack */
};

struct merge {
	struct merge_plan plan;
	struct merge_ids ids;
	uint64_t clock_ns;
	bool faulty;
	/* The overlapping chains being played, and their time. The one due first is on top. */
	struct source **heap;
	size_t heap_count;
	uint64_t from_ns, until_ns;
	bool stepped;
};

/* False for the kinds that a merge leaves out, or makes anew. */
static bool is_carried(enum event_kind kind)
{
	return kind != EVENT_start && kind != EVENT_end && kind != EVENT_clock &&
	       kind != EVENT_result && kind != EVENT_result_line && kind != EVENT_cost &&
	       kind != EVENT_upkeep;
}

#define QUOTE(text) (int)MIN((text).length, MAX_QUOTED_BYTES), (text).bytes

static void pass_on(struct merge *merge, struct source *source, struct event *event)
{
	const struct merge_part *part = source->part;
	bool opening = source->until_ns == source->numbering.offset_ns;

	if (!is_carried(event->kind) ||
	    !merge_ids__rewrite(&merge->ids, &source->numbering, event) ||
	    !merge_processes__take(&source->processes, part, &source->numbering, opening, event))
		return;
	if (event->kind == EVENT_error && merge->plan.chain_count > 1)
		listeners__notice(merge->ids.out, "%s ended with an error: %.*s", part->input->name,
				  QUOTE(event->error.message));
	else if (event->kind == EVENT_notice && !event->notice.process && merge->plan.names_hosts &&
		 !part->has_hosts)
		listeners__notice(merge->ids.out, "On %.*s: %.*s", QUOTE(merge_part__host(part)),
				  QUOTE(event->notice.message));
	else
		listeners__emit(merge->ids.out, event);
}

static void begin_part(struct source *source, const struct merge_part *part)
{
	struct event start;

	source->part = part;
	source->events = part->input->events;
	event_buffer__next(&source->events, &start);
	source->numbering.offset_ns = source->until_ns;
}

static void end_part(struct merge *merge, struct source *source)
{
	merge_processes__end_part(&source->processes, source->part);
	if (source->numbering.faults) {
		merge->faulty = true;
		listeners__notice(merge->ids.out,
				  "%s has ids or times that are missing or impossible "
				  "(%" PRIu64 "). What depends on them is left out.",
				  source->part->input->name, source->numbering.faults);
	}
	merge_numbering__free(&source->numbering);
}

/* False if it was the chain's last. */
static bool play_tick(struct merge *merge, struct source *source)
{
	struct event event;

	for (;;) {
		uint64_t elapsed_ns = source->until_ns - source->numbering.offset_ns;

		if (!event_buffer__next(&source->events, &event) || event.kind == EVENT_end) {
			end_part(merge, source);
			if (source->part == &source->chain->parts[source->chain->count - 1])
				return false;
			begin_part(source, source->part + 1);
		} else if (event.kind != EVENT_clock) {
			pass_on(merge, source, &event);
		} else if (event.clock.elapsed_ns > elapsed_ns) {
			source->from_ns = source->until_ns;
			source->until_ns = source->numbering.offset_ns + event.clock.elapsed_ns;
			return true;
		} else {
			source->numbering.faults += event.clock.elapsed_ns < elapsed_ns;
		}
	}
}

/* The end of the step that holds a time. The last step takes in a short remainder. */
static uint64_t step_of(const struct merge *merge, int64_t at_ns)
{
	int64_t into_ns = MAX(at_ns - (int64_t)merge->from_ns, 0);
	uint64_t end_ns = merge->from_ns + (into_ns / STEP_NS + 1) * STEP_NS;

	return end_ns + STEP_NS / 2 > merge->until_ns ? merge->until_ns : end_ns;
}

static int64_t within_slack(int64_t ns)
{
	return MAX(MIN(ns, SLACK_NS), -SLACK_NS);
}

/*
 * Chains that overlap tick out of phase, so they share steps of a second, and a tick goes to the
 * step that holds its middle. A middle near a step's edge would fall to either side by turns, and
 * give steps of two ticks and of none: the lead moves the edge away from it.
 */
static void schedule(const struct merge *merge, struct source *source)
{
	int64_t middle_ns = (int64_t)(source->from_ns + (source->until_ns - source->from_ns) / 2);

	middle_ns -= source->lead_ns;
	if (!merge->stepped) {
		source->due_ns = source->until_ns;
	} else if (middle_ns >= (int64_t)source->due_ns) {
		source->due_ns = step_of(merge, middle_ns);
		source->lead_ns =
			within_slack((int64_t)source->from_ns + STEP_NS - (int64_t)source->due_ns);
	}
}

static bool is_sooner(const struct source *a, const struct source *b)
{
	return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->chain < b->chain;
}

static void sink(struct merge *merge, size_t at)
{
	struct source **heap = merge->heap;

	for (size_t child; (child = 2 * at + 1) < merge->heap_count; at = child) {
		struct source *parent = heap[at];

		child += child + 1 < merge->heap_count && is_sooner(heap[child + 1], heap[child]);
		if (!is_sooner(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void advance(struct merge *merge, uint64_t clock_ns)
{
	if (clock_ns <= merge->clock_ns)
		return;
	merge->clock_ns = clock_ns;
	listeners__emit(merge->ids.out, EVENT(clock, .elapsed_ns = clock_ns));
}

static struct source *new_source(struct merge *merge, const struct merge_chain *chain)
{
	struct source *source = xcalloc(1, sizeof(*source));
	int64_t phase_ns = (int64_t)(chain->from_ns - merge->from_ns) % STEP_NS;

	source->lead_ns = within_slack(phase_ns < STEP_NS / 2 ? phase_ns : phase_ns - STEP_NS);
	source->chain = chain;
	source->processes = (struct merge_processes){ .plan = &merge->plan,
						      .chain = chain,
						      .ids = &merge->ids };
	source->from_ns = source->until_ns = source->due_ns = chain->from_ns;
	if (chain->from_ns > merge->from_ns)
		source->due_ns = step_of(merge, (int64_t)chain->from_ns);
	begin_part(source, chain->parts);
	return source;
}

/* Plays a chain, and those that overlap it or each other. Returns the first that is left. */
static size_t play_stretch(struct merge *merge, size_t first)
{
	const struct merge_chain *chains = merge->plan.chains;
	size_t end = first + 1;

	merge->from_ns = chains[first].from_ns;
	merge->until_ns = chains[first].until_ns;
	for (; end < merge->plan.chain_count && chains[end].from_ns < merge->until_ns; end++)
		merge->until_ns = MAX(merge->until_ns, chains[end].until_ns);
	merge->stepped = end - first > 1;
	/* They are in the order of their starts, which makes a heap. */
	for (size_t i = first; i < end; i++)
		merge->heap[merge->heap_count++] = new_source(merge, &chains[i]);
	while (merge->heap_count) {
		struct source *source = merge->heap[0];

		advance(merge, source->due_ns);
		if (play_tick(merge, source)) {
			schedule(merge, source);
		} else {
			merge->heap[0] = merge->heap[--merge->heap_count];
			merge_processes__free(&source->processes);
			free(source);
		}
		sink(merge, 0);
	}
	advance(merge, merge->until_ns);
	return end;
}

static void free_merge(struct merge *merge)
{
	merge_plan__free(&merge->plan);
	merge_ids__free(&merge->ids);
	free(merge->heap);
}

int merge__play(const struct merge_input *inputs, size_t count, const struct listeners *out,
		struct error *error)
{
	__cleanup(free_merge) struct merge merge = { .ids.out = out };
	int result = merge_plan__make(&merge.plan, inputs, count, error);

	if (result)
		return result;
	merge.heap = xcalloc(merge.plan.chain_count, sizeof(*merge.heap));
	merge_header__emit_start(&merge.plan, out);
	for (size_t next = 0; next < merge.plan.chain_count;)
		next = play_stretch(&merge, next);
	if (!merge.faulty)
		merge_header__emit_end(&merge.plan, out);
	return 0;
}
