#include "analysis/allocations.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/memory_use.h"
#include "util/interner.h"

/* What is hidden may all be of one line. What had no probe is much like the rest. */
#define MOST_HIDDEN_SHARE 0.05
#define MOST_UNSAMPLED_SHARE 0.5
#define NOTED_UNSAMPLED_SHARE 0.005

void allocated__add(struct allocated *sum, const struct count *count)
{
	if (count->key.type == COUNTED_ALLOCATED_BYTES)
		sum->bytes += count->amount;
	if (count->key.type != COUNTED_ALLOCATIONS)
		return;
	sum->objects += count->amount;
	sum->variance += count->weighed.spread;
}

static const char *why_none(const struct process *process)
{
	return memory_use__why_no_gc(process)
		       ?: process->ended ? "it ended before its objects could be counted"
					 : NULL;
}

static void add_doubts(struct allocation_totals *totals, const struct process *process)
{
	uint64_t unsampled = 0;

	FOR_EACH_COUNT(count, ALONE(process), COUNTED_ALLOCATIONS) {
		unsampled += count->key.leaf == NO_NAME ? count->amount : 0;
		totals->hidden += count->key.is_hidden ? count->amount : 0;
		totals->all.variance += count->weighed.spread;
	}
	totals->unsampled += unsampled;
	totals->doubtful += unsampled < process->totals[COUNTED_ALLOCATIONS] ? unsampled : 0;
}

struct allocation_totals allocations__totals(const struct profile *profile,
					     const struct process_list *processes)
{
	struct allocation_totals totals = {
		.all = { process_list__total(processes, COUNTED_ALLOCATIONS),
			 .bytes = process_list__total(processes, COUNTED_ALLOCATED_BYTES) }
	};

	if (!profile->allocations)
		return (struct allocation_totals){
			.reason = "the recording was made without --allocations"
		};
	FOR_EACH_PROCESS(process, processes) {
		totals.reason = totals.all.objects ? NULL : why_none(process);
		if (!totals.reason)
			break;
	}
	FOR_EACH_PROCESS(process, processes)
		add_doubts(&totals, process);
	totals.ranks =
		(double)totals.unsampled <= MOST_UNSAMPLED_SHARE * (double)totals.all.objects &&
		(double)totals.hidden <= MOST_HIDDEN_SHARE * (double)totals.all.objects;
	return totals;
}

char *allocations__sentence(const struct allocation_totals *totals)
{
	struct words objects = words__count(totals->all.objects, "object", "objects");
	struct words bytes = words__bytes((double)totals->all.bytes);

	if (totals->reason)
		return xasprintf("Allocations are n/a: %s.", totals->reason);
	if ((double)totals->unsampled <= NOTED_UNSAMPLED_SHARE * (double)totals->all.objects)
		return xasprintf("%s in %s of slots. Each line's part is an estimate.",
				 objects.text, bytes.text);
	return xasprintf("%s in %s of slots. No sample stands for %s of them, as %s%s.",
			 objects.text, bytes.text,
			 words__percent(totals->unsampled, totals->all.objects, 0).text,
			 2 * totals->hidden > totals->unsampled
				 ? "a loop or the GC keeps step with the heap's pages"
				 : "a process was starting or had no probe",
			 totals->ranks ? "" : ". So the lines are not ranked");
}

/* As a count of so many samples of equal weight. One with none could have had the usual. */
struct figure allocations__figure(const struct allocation_totals *totals, struct allocated part,
				  double margin)
{
	double objects = (double)part.objects;
	double unsampled = (double)totals->doubtful;
	struct allocated like = part.objects ? part : totals->all;
	double each = fmax(like.variance / (double)(like.objects ?: 1), 1);
	struct figure figure = figure__times(figure__count(objects / each, margin), each);
	struct figure usual = figure__times(figure__count(objects / each, MARGIN_95), each);

	if (totals->reason)
		return figure__unknown(totals->reason);
	figure.kind = FIGURE_ESTIMATE;
	figure.value = objects;
	figure.high += unsampled;
	figure.has_interval = true;
	figure.interval[0] = floor(usual.low);
	figure.interval[1] = fmin(ceil(usual.high) + unsampled, (double)totals->all.objects);
	return figure;
}

static int most_objects_first(const void *left, const void *right)
{
	const struct allocation_site *a = left, *b = right;

	return COMPARE(b->sum.objects, a->sum.objects) ?: COMPARE(a->frame, b->frame) ?: COMPARE(a->class, b->class);
}

static uint32_t innermost_ruby_frame(const void *profile, uint32_t stack)
{
	return ((const struct profile *)profile)
		->stacks[profile__ruby_stack(profile, stack) ?: stack]
		.frame;
}

struct allocation_sites allocations__sites(const struct profile *profile,
					   const struct process_list *processes,
					   site_frame *frame_of, const void *context)
{
	__cleanup(interner__free) struct interner keys = { 0 };
	struct allocation_sites sites = { 0 };

	if (!profile->allocations)
		return sites;
	for (enum count_type type = COUNTED_ALLOCATIONS; type <= COUNTED_ALLOCATED_BYTES; type++)
		FOR_EACH_COUNT(count, processes, type) {
			uint32_t frame = frame_of ? frame_of(context, count->key.stack)
						  : innermost_ruby_frame(profile, count->key.stack);
			uint32_t key[] = { frame, count->key.leaf }, number;

			if (count->key.leaf == NO_NAME)
				continue;
			number = interner__add(&keys, key, sizeof(key));
			if (!sites.items || number == sites.count)
				ARRAY_PUSH(sites.items, sites.count, sites.capacity,
					   (struct allocation_site){ frame,
								     .class = count->key.leaf });
			allocated__add(&sites.items[number].sum, count);
		}
	SORT(sites.items, sites.count, most_objects_first);
	return sites;
}

void allocation_sites__free(struct allocation_sites *sites)
{
	free(sites->items);
}
