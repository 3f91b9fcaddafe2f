#include "analysis/jit/dispatches.h"

#include <stdlib.h>

#include "util/text.h"

/* With fewer, chance alone can double or halve a count. */
#define FEWEST_RANKED_SAMPLES 10

static int by_self(const void *left, const void *right)
{
	const struct dispatch_site *a = left, *b = right;

	return COMPARE(b->self, a->self)
		       ?: COMPARE(b->row.count, a->row.count)
		       ?: tally_row__compare(&a->row, &b->row);
}

struct dispatch_sites dispatch_sites__of(const struct profile *profile,
					 const struct process_list *processes)
{
	__cleanup(tally__free) struct tally all = { 0 };
	__cleanup(tally__free) struct tally receivers = { 0 };
	__cleanup(tally__free) struct tally own = { 0 };
	struct dispatch_sites sites;

	FOR_EACH_COUNT(count, processes, COUNTED_DISPATCHES) {
		struct operands operands = profile__operands(profile, count->key.operands);
		struct tally_row site = site__of(profile, count, operands.call, count->amount);

		tally__add(&all, site);
		site_index__add(&receivers, &site, operands.receiver);
		if (count->key.kind == DISPATCH_IN_CALLEE)
			site_index__add(&own, &site, 0);
	}
	tally__merge(&all);
	tally__merge(&receivers);
	tally__merge(&own);
	sites = (struct dispatch_sites){ xcalloc(all.count, sizeof(*sites.items)), all.count, 0 };
	for (size_t i = 0; i < all.count; i++) {
		__cleanup(tally__free) struct tally self = site_index__details(&own, &all.rows[i]);

		sites.items[i] =
			(struct dispatch_site){ all.rows[i], self.total,
						site_index__details(&receivers, &all.rows[i]) };
		sites.ranked += self.total >= FEWEST_RANKED_SAMPLES;
	}
	SORT(sites.items, sites.count, by_self);
	return sites;
}

void dispatch_sites__free(struct dispatch_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		tally__free(&sites->items[i].receivers);
	free(sites->items);
}

char *dispatches__unranked(const struct dispatch_sites *sites)
{
	size_t count = sites->count - sites->ranked;

	if (!count)
		return NULL;
	return xasprintf("%s too few samples to rank. Record for longer, or see --format json.",
			 sites->ranked
				 ? words__count(count, "more site has", "more sites have").text
				 : words__count(count, "site has", "sites have").text);
}
