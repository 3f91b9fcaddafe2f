#include "event/recording/merge/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "event/event_buffer.h"
#include "util/number_map.h"

struct text merge_part__host(const struct merge_part *part)
{
	return part->start.host.length ? part->start.host : text__of("unnamed");
}

static uint32_t add_host(struct merge_plan *plan, struct text host)
{
	return interner__add(&plan->hosts, host.bytes, host.length);
}

static void add_stay(struct merge_plan *plan, struct merge_part *part,
		     const struct event_process *process)
{
	struct merge_stay stay = {
		.host = add_host(plan,
				 process->host.length ? process->host : merge_part__host(part)),
		.pid = process->pid,
		.from_ns = process->since_ns,
		.until_ns = UINT64_MAX,
	};

	part->has_hosts |= process->host.length > 0;
	part->pid_digest = part->pid_digest * 31 + process->pid;
	part->stay_count++;
	ARRAY_PUSH(plan->stays, plan->stay_count, plan->stay_capacity, stay);
}

static void survey(struct merge_plan *plan, const struct merge_input *input)
{
	__cleanup(number_map__free) struct number_map stay_of_process = { 0 };
	struct merge_part part = { .input = input, .first_stay = plan->stay_count };
	struct text tape = input->tape;
	struct event event;

	if (!event_buffer__next(&tape, &event) || event.kind != EVENT_start) {
		ARRAY_PUSH(plan->startless, plan->startless_count, plan->startless_capacity,
			   input->name);
		return;
	}
	part.start = event.start;
	while (!part.whole && event_buffer__next(&tape, &event)) {
		if (event.kind == EVENT_clock) {
			part.duration_ns = MAX(part.duration_ns, event.clock.elapsed_ns);
		} else if (event.kind == EVENT_process) {
			add_stay(plan, &part, &event.process);
			number_map__set(&stay_of_process, event.process.id, plan->stay_count);
		} else if (event.kind == EVENT_process_end) {
			uint32_t stay =
				number_map__get(&stay_of_process, event.process_end.process);

			if (stay)
				plan->stays[stay - 1].until_ns = event.process_end.until_ns;
		} else if (event.kind == EVENT_end) {
			part.end = event.end;
			part.whole = true;
		}
	}
	if (!part.has_hosts)
		add_host(plan, merge_part__host(&part));
	plan->names_hosts |= part.has_hosts || plan->hosts.count > 1;
	ARRAY_PUSH(plan->parts, plan->part_count, plan->part_capacity, part);
}

/* Puts the parts on the wall clock, which may have stepped between two parts of a run. */
static int make_chains(struct merge_plan *plan, struct error *error)
{
	for (size_t i = 0; i < plan->part_count; i++) {
		struct merge_part *part = &plan->parts[i];
		const struct merge_part *before = i ? part - 1 : part;
		bool same_run = i && part->start.run && part->start.run == before->start.run;
		bool follows =
			same_run && before->whole && part->start.part == before->start.part + 1;
		uint64_t earliest_ns = same_run ? before->wall_ns + before->duration_ns : 0;

		part->wall_ns = follows ? earliest_ns : MAX(earliest_ns, part->start.unix_ns);
		if (part->wall_ns > MERGE_LAST_NS ||
		    part->duration_ns > MERGE_LAST_NS - part->wall_ns) {
			error__set(error, -ERANGE, "cannot merge %s: its times cannot be true",
				   part->input->name);
			error__cure(error, "Leave it out.");
			return -ERANGE;
		}
		if (!follows)
			ARRAY_PUSH(plan->chains, plan->chain_count, plan->chain_capacity,
				   (struct merge_chain){ .parts = part,
							 .from_ns = part->wall_ns,
							 .follows_gap = same_run,
							 .run_has_gap = same_run });
		plan->chains[plan->chain_count - 1].count++;
		plan->chains[plan->chain_count - 1].until_ns = part->wall_ns + part->duration_ns;
	}
	for (size_t i = 1; i < plan->chain_count; i++)
		plan->chains[i - 1].run_has_gap |= plan->chains[i].follows_gap;
	return 0;
}

static int by_time(const void *left, const void *right)
{
	const struct merge_chain *a = left, *b = right;

	if (a->from_ns != b->from_ns)
		return a->from_ns < b->from_ns ? -1 : 1;
	return (a->parts > b->parts) - (a->parts < b->parts);
}

static void close_up(struct merge_plan *plan)
{
	uint64_t first_ns, reached_ns;

	qsort(plan->chains, plan->chain_count, sizeof(*plan->chains), by_time);
	first_ns = reached_ns = plan->chains[0].from_ns;
	for (size_t i = 0; i < plan->chain_count; i++) {
		struct merge_chain *chain = &plan->chains[i];

		if (chain->from_ns > reached_ns)
			plan->uncovered_ns += chain->from_ns - reached_ns;
		reached_ns = MAX(reached_ns, chain->until_ns);
		chain->from_ns -= first_ns + plan->uncovered_ns;
		chain->until_ns -= first_ns + plan->uncovered_ns;
	}
	plan->duration_ns = reached_ns - first_ns - plan->uncovered_ns;
}

int merge_plan__make(struct merge_plan *plan, const struct merge_input *inputs, size_t count,
		     struct error *error)
{
	int result;

	if (!count)
		return error__set(error, -ENODATA, "there is no recording to merge");
	for (size_t i = 0; i < count; i++)
		survey(plan, &inputs[i]);
	if (!plan->part_count) {
		error__set(error, -ENODATA, "cannot merge %s: it has no start event",
			   inputs[0].name);
		error__cure(error, "Report on it alone.");
		return -ENODATA;
	}
	qsort(plan->parts, plan->part_count, sizeof(*plan->parts), merge_part__compare);
	result = merge_plan__check_parts(plan, error)
			 ?: make_chains(plan, error) ?: merge_plan__check_stays(plan, error);
	if (result == 0)
		close_up(plan);
	return result;
}

void merge_plan__free(struct merge_plan *plan)
{
	free(plan->parts);
	free(plan->chains);
	free(plan->stays);
	free(plan->startless);
	interner__free(&plan->hosts);
}
