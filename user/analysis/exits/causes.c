#include "analysis/exits/causes.h"

#include <stdlib.h>

/* An index packs a site into the first parts of a key, and has the last for a detail. */
#define DETAIL (TALLY_KEY_PARTS - 1)
/* With fewer, chance alone can double or halve a count. */
#define FEWEST_RANKED_SAMPLES 10

static struct tally_row site_at(const struct profile *profile, const struct count *count,
				uint32_t what)
{
	const struct frame *frame = profile__leaf(profile, count->key.stack);

	return (struct tally_row){ { what, frame->label, frame->path, (uint64_t)frame->line },
				   count->amount };
}

static struct tally_row index_row(const struct tally_row *site, uint64_t detail)
{
	const uint64_t *key = site->key;

	return (struct tally_row){ { key[SITE_INSN] << 32 | key[SITE_LABEL], key[SITE_PATH],
				     key[SITE_LINE], detail },
				   site->count };
}

static int by_site(const struct tally_row *a, const struct tally_row *b)
{
	for (size_t i = 0; i < DETAIL; i++)
		if (a->key[i] != b->key[i])
			return COMPARE(a->key[i], b->key[i]);
	return 0;
}

/* Ranks the details that a merged index has for a site. */
static struct tally details_of(const struct tally *index, const struct tally_row *site)
{
	struct tally_row wanted = index_row(site, 0);
	size_t low = 0, high = index->count;
	struct tally details = { 0 };

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_site(&index->rows[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < index->count && by_site(&index->rows[low], &wanted) == 0; low++)
		TALLY_ADD(&details, index->rows[low].count, index->rows[low].key[DETAIL]);
	tally__rank(&details);
	return details;
}

struct tally
causes__index_exits(const struct process_list *processes, const struct profile *profile,
		    uint32_t (*detail)(const struct profile *, const struct count_key *))
{
	struct exit_count total = side_exits__count(profile, processes);
	struct tally index = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS) {
		struct tally_row site = site_at(profile, count, count->key.insn);

		site.count = side_exits__amount(profile, &total, count);
		if (count->key.kind == EXIT_KIND_SIDE)
			tally__add(&index, index_row(&site, detail(profile, &count->key)));
	}
	tally__merge(&index);
	return index;
}

struct tally causes__at_exit_site(const struct tally *index, const struct tally_row *site)
{
	struct tally details = details_of(index, site);

	if (details.count == 1 && !details.rows[0].key[0])
		tally__free(&details);
	return details;
}

static int by_self(const void *left, const void *right)
{
	const struct dispatch_site *a = left, *b = right;
	struct tally_row first = index_row(&a->row, 0), second = index_row(&b->row, 0);

	return COMPARE(b->self, a->self)
		       ?: COMPARE(b->row.count, a->row.count)
		       ?: by_site(&first, &second);
}

struct dispatch_sites causes__dispatch_sites(const struct profile *profile,
					     const struct process_list *processes)
{
	__cleanup(tally__free) struct tally all = { 0 };
	__cleanup(tally__free) struct tally receivers = { 0 };
	__cleanup(tally__free) struct tally own = { 0 };
	struct dispatch_sites sites;

	FOR_EACH_COUNT(count, processes, COUNTED_DISPATCHES) {
		struct operands operands = profile__operands(profile, count->key.operands);
		struct tally_row site = site_at(profile, count, operands.call);

		tally__add(&all, site);
		tally__add(&receivers, index_row(&site, operands.receiver));
		if (count->key.kind == DISPATCH_IN_CALLEE)
			tally__add(&own, index_row(&site, 0));
	}
	tally__merge(&all);
	tally__merge(&receivers);
	tally__merge(&own);
	sites = (struct dispatch_sites){ xcalloc(all.count, sizeof(*sites.items)), all.count, 0 };
	for (size_t i = 0; i < all.count; i++) {
		__cleanup(tally__free) struct tally self = details_of(&own, &all.rows[i]);

		sites.items[i] = (struct dispatch_site){ all.rows[i], self.total,
							 details_of(&receivers, &all.rows[i]) };
		sites.ranked += self.total >= FEWEST_RANKED_SAMPLES;
	}
	qsort(sites.items, sites.count, sizeof(*sites.items), by_self);
	return sites;
}

void dispatch_sites__free(struct dispatch_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++)
		tally__free(&sites->items[i].receivers);
	free(sites->items);
}
