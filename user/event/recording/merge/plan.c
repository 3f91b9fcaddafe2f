#include "event/recording/merge/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "event/binary_codec.h"
#include "util/number_map.h"

struct text merge_part__host(const struct merge_part *part)
{
	return part->start.host.length ? part->start.host : text__of("unnamed");
}

static uint32_t add_host(struct merge_plan *plan, struct text host)
{
	return interner__add(&plan->hosts, host.bytes, host.length);
}

static void add_span(struct merge_plan *plan, struct merge_part *part,
		     const struct event_process *process)
{
	struct process_span span = {
		.host = add_host(plan,
				 process->host.length ? process->host : merge_part__host(part)),
		.pid = process->pid,
		.from_ns = process->since_ns,
		.until_ns = UINT64_MAX,
	};

	part->has_hosts |= process->host.length > 0;
	part->pid_digest = part->pid_digest * 31 + process->pid;
	part->span_count++;
	ARRAY_PUSH(plan->spans, plan->span_count, plan->span_capacity, span);
}

static void survey(struct merge_plan *plan, const struct merge_input *input)
{
	__cleanup(number_map__free) struct number_map span_of_process = { 0 };
	struct merge_part part = { .input = input, .first_span = plan->span_count };
	struct text events = input->events;
	struct event event;

	if (!event_buffer__next(&events, &event) || event.kind != EVENT_start) {
		ARRAY_PUSH(plan->startless, plan->startless_count, plan->startless_capacity,
			   input->name);
		return;
	}
	part.start = event.start;
	while (!part.whole && event_buffer__next(&events, &event)) {
		if (event.kind == EVENT_clock) {
			part.duration_ns = MAX(part.duration_ns, event.clock.elapsed_ns);
		} else if (event.kind == EVENT_process) {
			add_span(plan, &part, &event.process);
			number_map__set(&span_of_process, event.process.id, plan->span_count);
		} else if (event.kind == EVENT_process_end) {
			uint32_t span =
				number_map__get(&span_of_process, event.process_end.process);

			if (span)
				plan->spans[span - 1].until_ns = event.process_end.until_ns;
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

static int compare_texts(struct text a, struct text b)
{
	return memcmp(a.bytes, b.bytes, MIN(a.length, b.length)) ?: COMPARE(a.length, b.length);
}

/* 0 for two copies of one recording or part. */
static int compare_contents(const struct merge_part *a, const struct merge_part *b)
{
	if (a->start.run || b->start.run)
		return COMPARE(a->start.run, b->start.run) ?: COMPARE(a->start.part, b->start.part);
	return COMPARE(a->start.unix_ns, b->start.unix_ns)
		       ?: compare_texts(a->start.host, b->start.host)
		       ?: COMPARE(a->duration_ns, b->duration_ns)
		       ?: COMPARE(a->pid_digest, b->pid_digest);
}

static int by_contents(const void *left, const void *right)
{
	const struct merge_part *a = left, *b = right;

	return compare_contents(a, b) ?: COMPARE(a->input, b->input);
}

static int refuse(struct error *error, const struct merge_part *a, const struct merge_part *b,
		  const char *cause, const char *cure)
{
	error__set(error, -EINVAL, "cannot merge %s and %s: %s", a->input->name, b->input->name,
		   cause);
	return error__cure(error, "%s", cure);
}

static int check_options(const struct merge_part *a, const struct merge_part *b,
			 struct error *error)
{
	if (a->start.rate_hz != b->start.rate_hz) {
		__cleanup(cleanup_free) char *cause =
			xasprintf("they were sampled at %" PRIu64 " Hz and at %" PRIu64 " Hz",
				  a->start.rate_hz, b->start.rate_hz);

		return refuse(error, a, b, cause,
			      "Report on each alone, or record both with the same --rate.");
	}
#define CHECK_OPTION(name)                                                                \
	if (a->start.name != b->start.name)                                               \
		return refuse(error, a, b, "only one of them was recorded with --" #name, \
			      "Report on each alone, or record both with --" #name        \
			      " or both without.");
	COUNTING_OPTIONS(CHECK_OPTION)
	if (compare_texts(a->start.compiles, b->start.compiles) ||
	    compare_texts(a->start.event_names, b->start.event_names))
		return refuse(error, a, b, "they do not record the same compilations",
			      "Report on each alone, or record both with the same --compiles and "
			      "the same perf events.");
	return 0;
}

/* Refuses sorted parts whose sum would be a wrong number. */
static int check_parts(const struct merge_plan *plan, struct error *error)
{
	for (size_t i = 1; i < plan->part_count; i++) {
		const struct merge_part *a = &plan->parts[i - 1], *b = &plan->parts[i];

		if (compare_contents(a, b) == 0)
			return refuse(error, a, b,
				      a->start.run ? "they are the same part of one run"
						   : "they are the same recording",
				      "Give it only once.");
		if (check_options(a, b, error))
			return -EINVAL;
	}
	return 0;
}

static int by_process(const void *left, const void *right)
{
	const struct process_span *a = left, *b = right;

	return COMPARE(a->host, b->host)
		       ?: COMPARE(a->pid, b->pid)
		       ?: COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->part, b->part);
}

static void place_spans(struct merge_plan *plan, const struct merge_part *part)
{
	for (size_t i = 0; i < part->span_count; i++) {
		struct process_span *span = &plan->spans[part->first_span + i];

		span->part = part;
		span->from_ns = part->wall_ns + MIN(span->from_ns, part->duration_ns);
		span->until_ns = part->wall_ns + MIN(span->until_ns, part->duration_ns);
	}
}

/* Refuses placed parts that would count one process twice. */
static int check_spans(struct merge_plan *plan, struct error *error)
{
	const struct process_span *longest = NULL;

	for (size_t i = 0; i < plan->part_count; i++)
		place_spans(plan, &plan->parts[i]);
	SORT(plan->spans, plan->span_count, by_process);
	for (size_t i = 0; i < plan->span_count; i++) {
		const struct process_span *span = &plan->spans[i];
		bool same = longest && longest->host == span->host && longest->pid == span->pid;

		if (same && longest->part != span->part &&
		    span->from_ns < MIN(span->until_ns, longest->until_ns)) {
			__cleanup(cleanup_free) char *cause =
				xasprintf("both hold pid %" PRIu64 " on %.64s at the same time, so "
					  "it would be counted twice",
					  span->pid, interner__at(&plan->hosts, span->host));

			return refuse(error, longest->part, span->part, cause,
				      "Leave one out. If they are of two machines, those need "
				      "different host names.");
		}
		if (!same || span->until_ns > longest->until_ns)
			longest = span;
	}
	return 0;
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
			return error__cure(error, "Leave it out.");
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

	return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->parts, b->parts);
}

static void close_up(struct merge_plan *plan)
{
	uint64_t first_ns, reached_ns;

	SORT(plan->chains, plan->chain_count, by_time);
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
		return error__cure(error, "Report on it alone.");
	}
	SORT(plan->parts, plan->part_count, by_contents);
	result = check_parts(plan, error) ?: make_chains(plan, error) ?: check_spans(plan, error);
	if (result == 0)
		close_up(plan);
	return result;
}

void merge_plan__free(struct merge_plan *plan)
{
	free(plan->parts);
	free(plan->chains);
	free(plan->spans);
	free(plan->startless);
	interner__free(&plan->hosts);
}
