/* Refuses recordings whose sum would be a wrong number. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "event/recording/merge/plan.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_texts(struct text a, struct text b)
{
	return memcmp(a.bytes, b.bytes, MIN(a.length, b.length)) ?: ORDER(a.length, b.length);
}

/* 0 for two copies of one recording or part. */
static int compare_contents(const struct merge_part *a, const struct merge_part *b)
{
	if (a->start.run || b->start.run)
		return ORDER(a->start.run, b->start.run) ?: ORDER(a->start.part, b->start.part);
	return ORDER(a->start.unix_ns, b->start.unix_ns)
		       ?: compare_texts(a->start.host, b->start.host)
		       ?: ORDER(a->duration_ns, b->duration_ns)
		       ?: ORDER(a->pid_digest, b->pid_digest);
}

int merge_part__compare(const void *left, const void *right)
{
	const struct merge_part *a = left, *b = right;

	return compare_contents(a, b) ?: ORDER(a->input, b->input);
}

static int refuse(struct error *error, const struct merge_part *a, const struct merge_part *b,
		  const char *cause, const char *cure)
{
	error__set(error, -EINVAL, "cannot merge %s and %s: %s", a->input->name, b->input->name,
		   cause);
	error__cure(error, "%s", cure);
	return -EINVAL;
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
	if (a->start.wall != b->start.wall)
		return refuse(error, a, b, "only one of them was recorded with --wall",
			      "Report on each alone, or record both with --wall or both without.");
	if (a->start.native != b->start.native)
		return refuse(
			error, a, b, "only one of them was recorded with --native",
			"Report on each alone, or record both with --native or both without.");
	if (compare_texts(a->start.compiles, b->start.compiles) ||
	    compare_texts(a->start.event_names, b->start.event_names))
		return refuse(error, a, b, "they do not record the same compilations",
			      "Report on each alone, or record both with the same --compiles and "
			      "the same perf events.");
	return 0;
}

int merge_plan__check_parts(const struct merge_plan *plan, struct error *error)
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
	const struct merge_stay *a = left, *b = right;

	return ORDER(a->host, b->host)
		       ?: ORDER(a->pid, b->pid)
		       ?: ORDER(a->from_ns, b->from_ns) ?: ORDER(a->part, b->part);
}

static void place_stays(struct merge_plan *plan, const struct merge_part *part)
{
	for (size_t i = 0; i < part->stay_count; i++) {
		struct merge_stay *stay = &plan->stays[part->first_stay + i];

		stay->part = part;
		stay->from_ns = part->wall_ns + MIN(stay->from_ns, part->duration_ns);
		stay->until_ns = part->wall_ns + MIN(stay->until_ns, part->duration_ns);
	}
}

int merge_plan__check_stays(struct merge_plan *plan, struct error *error)
{
	const struct merge_stay *longest = NULL;

	for (size_t i = 0; i < plan->part_count; i++)
		place_stays(plan, &plan->parts[i]);
	if (plan->stay_count)
		qsort(plan->stays, plan->stay_count, sizeof(*plan->stays), by_process);
	for (size_t i = 0; i < plan->stay_count; i++) {
		const struct merge_stay *stay = &plan->stays[i];
		bool same = longest && longest->host == stay->host && longest->pid == stay->pid;

		if (same && longest->part != stay->part &&
		    stay->from_ns < MIN(stay->until_ns, longest->until_ns)) {
			__cleanup(cleanup_free) char *cause =
				xasprintf("both hold pid %" PRIu64 " on %.64s at the same time, so "
					  "it would be counted twice",
					  stay->pid, interner__at(&plan->hosts, stay->host));

			return refuse(error, longest->part, stay->part, cause,
				      "Leave one out. If they are of two machines, those need "
				      "different host names.");
		}
		if (!same || stay->until_ns > longest->until_ns)
			longest = stay;
	}
	return 0;
}
