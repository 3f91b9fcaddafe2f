#include "event/recording/merge/header.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/buffer.h"

#define MAX_LISTED 3
#define MAX_LISTED_BYTES 1024

static struct text list_of(const struct interner *names, struct buffer *list)
{
	for (uint32_t i = 0; i < MIN(names->count, MAX_LISTED); i++)
		buffer__printf(list, "%s%.*s", i ? ", " : "", MAX_LISTED_BYTES,
			       interner__at(names, i));
	if (names->count > MAX_LISTED)
		buffer__printf(list, " and %zu more", names->count - MAX_LISTED);
	return (struct text){ buffer__string(list), list->length };
}

/* Makes a text of `start` list the values that the inputs have, if they differ. */
static void list_values(const struct merge_plan *plan, struct event_start *start,
			struct text *field, struct buffer *list)
{
	__cleanup(interner__free) struct interner values = { 0 };
	size_t offset = (char *)field - (char *)start;

	for (size_t i = 0; i < plan->chain_count; i++) {
		const struct text *value =
			(const void *)((const char *)&plan->chains[i].parts->start + offset);

		interner__add(&values, value->bytes, value->length);
	}
	if (values.count > 1)
		*field = list_of(&values, list);
}

static void emit_notices(const struct merge_plan *plan, const struct event_start *start,
			 const struct listeners *out)
{
	if (plan->uncovered_ns)
		listeners__notice(out,
				  "No recording covers %.1f s between the first and the "
				  "last. That time is left out of the duration and of the "
				  "timeline.",
				  (double)plan->uncovered_ns / NS_PER_S);
	for (size_t i = 0; i < plan->chain_count; i++) {
		const struct merge_part *part = plan->chains[i].parts;

		if (start->slow_ns && !part->start.slow_ns)
			listeners__notice(
				out,
				"An older release recorded %s, so its slow requests are missing%s.",
				part->input->name,
				start->wall ? ", and no finding is about waits" : "");
		if (plan->chains[i].follows_gap)
			listeners__notice(out,
					  "Some of a run is missing between part %" PRIu64
					  " (%s) and part %" PRIu64
					  " (%s), so none of its counts is exact.",
					  part[-1].start.part, part[-1].input->name,
					  part->start.part, part->input->name);
	}
	for (size_t i = 0; i < plan->startless_count; i++)
		listeners__notice(out, "%s is left out: it has no start event to place it by.",
				  plan->startless[i]);
}

void merge_header__emit_start(const struct merge_plan *plan, const struct listeners *out)
{
	__cleanup(buffer__free) struct buffer hosts = { 0 }, versions = { 0 }, kernels = { 0 };
	__cleanup(buffer__free) struct buffer targets = { 0 }, exits = { 0 };
	struct event event = { .kind = EVENT_start, .start = plan->chains[0].parts->start };
	struct event_start *start = &event.start;

	start->run = start->part = 0;
	for (size_t i = 1; i < plan->chain_count; i++) {
		const struct event_start *other = &plan->chains[i].parts->start;

		start->budget_ppm = start->budget_ppm == other->budget_ppm ? start->budget_ppm : 0;
		start->limit_ns = 0;
		start->slow_ns = MAX(start->slow_ns, other->slow_ns);
		start->wait_kinds &= other->wait_kinds;
		start->subprocesses |= other->subprocesses;
		start->keep_root |= other->keep_root;
		start->no_titles |= other->no_titles;
		start->diagnose |= other->diagnose;
		start->for_replay |= other->for_replay;
		start->some_threads |= other->some_threads;
	}
	if (plan->names_hosts)
		start->host = list_of(&plan->hosts, &hosts);
	list_values(plan, start, &start->version, &versions);
	list_values(plan, start, &start->kernel, &kernels);
	list_values(plan, start, &start->target, &targets);
	list_values(plan, start, &start->exits, &exits);
	listeners__emit(out, &event);
	emit_notices(plan, start, out);
}

void merge_header__emit_end(const struct merge_plan *plan, const struct listeners *out)
{
	struct event event = { .kind = EVENT_end, .end.has_traps = true };
	struct event_end *sum = &event.end;

	for (size_t i = 0; i < plan->part_count; i++) {
		const struct event_end *end = &plan->parts[i].end;

		if (!plan->parts[i].whole)
			return;
		if (__builtin_add_overflow(sum->user_cpu_ns, end->user_cpu_ns, &sum->user_cpu_ns))
			sum->user_cpu_ns = UINT64_MAX;
		if (sum->bpf_cpu_ns < 0 || end->bpf_cpu_ns < 0 ||
		    __builtin_add_overflow(sum->bpf_cpu_ns, end->bpf_cpu_ns, &sum->bpf_cpu_ns))
			sum->bpf_cpu_ns = -1;
		if (!end->has_traps ||
		    __builtin_add_overflow(sum->trap_ns, end->trap_ns, &sum->trap_ns))
			sum->has_traps = false;
		sum->max_rss_bytes = MAX(sum->max_rss_bytes, end->max_rss_bytes);
	}
	if (!plan->startless_count)
		listeners__emit(out, &event);
}
