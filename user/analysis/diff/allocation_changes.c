#include "analysis/diff/allocation_changes.h"

#include <stdlib.h>

#include "analysis/allocations.h"
#include "profile/names.h"
#include "util/interner.h"

struct compared_allocations {
	struct interner keys;
	struct compared_allocation {
		struct pair pair;
		struct allocated sums[SIDE_COUNT];
	} * items;
	size_t count, capacity;
};

/* A method's lines come the largest first. */
static void gather(struct compared_allocations *all, const struct matching *matching,
		   const struct process_list *processes, enum side side)
{
	const struct profile *profile = matching->profiles[side];
	__cleanup(allocation_sites__free) struct allocation_sites sites =
		allocations__sites(profile, processes, NULL, NULL);

	for (size_t i = 0; i < sites.count; i++) {
		const struct allocation_site *site = &sites.items[i];
		struct pair pair = { names__class(profile, site->class),
				     .method = matching->of_frame[side][site->frame] };
		__cleanup(cleanup_free) char *key = xasprintf("%u %s", pair.method, pair.name);
		uint32_t number = interner__add_string(&all->keys, key);
		struct compared_allocation *item;

		if (!all->items || number == all->count)
			ARRAY_PUSH(all->items, all->count, all->capacity,
				   (struct compared_allocation){ .pair = pair });
		item = &all->items[number];
		if (!item->sums[side].objects)
			item->pair.lines[side] = profile->frames[site->frame].line;
		item->sums[side].objects += site->sum.objects;
		item->sums[side].variance += site->sum.variance;
	}
}

void allocation_changes__add(const struct matching *matching, const struct process_list *processes,
			     bool as_totals, double rate_noise, struct pairs *pairs)
{
	struct allocation_totals totals[SIDE_COUNT];
	struct compared_allocations all = { 0 };

	FOR_EACH_SIDE(side) {
		totals[side] = allocations__totals(matching->profiles[side], &processes[side]);
		pairs->reasons[side] = totals[side].reason;
	}
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	FOR_EACH_SIDE(side)
		gather(&all, matching, &processes[side], side);
	for (size_t i = 0; i < all.count; i++) {
		struct pair pair = all.items[i].pair;

		pair.unit = as_totals ? UNIT_NUMBER : UNIT_RATE;
		FOR_EACH_SIDE(side) {
			pair.figures[side] = allocations__figure(
				&totals[side], all.items[i].sums[side], figure__margin(all.count));
			if (!as_totals)
				pair.figures[side] = figure__per_second(
					figure__widened(pair.figures[side], rate_noise, rate_noise),
					matching->profiles[side]->duration_ns);
		}
		pairs__add_judged(pairs, pair);
	}
	interner__free(&all.keys);
	free(all.items);
}
