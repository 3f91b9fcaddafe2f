#include "analysis/exits/exit_parts.h"

#include <math.h>
#include <stdlib.h>

struct keyed_count {
	uint64_t key[TALLY_KEY_PARTS];
	size_t process, position;
};

/* A part and a keyed count both start with the key. */
static int by_key(const void *left, const void *right)
{
	return memcmp(left, right, TALLY_KEY_PARTS * sizeof(uint64_t));
}

/* Sums of floats depend on their order, so nothing is left to the sort. */
static int by_key_and_place(const void *left, const void *right)
{
	const struct keyed_count *a = left, *b = right;

	return by_key(a, b) ?: COMPARE(a->process, b->process) ?: COMPARE(a->position, b->position);
}

static void add_part(struct exit_parts *parts, const struct profile *profile,
		     const struct process *process, const uint64_t *key,
		     const struct sample_sums *sums)
{
	double factor = side_exits__vm_factor(profile, process);
	struct exit_sum own = { 0 }, *sum;

	if (!parts->count || by_key(parts->items[parts->count - 1].key, key)) {
		ARRAY_PUSH(parts->items, parts->count, parts->capacity, (struct exit_part){ 0 });
		memcpy(parts->items[parts->count - 1].key, key, sizeof(parts->items->key));
	}
	exit_sum__add(&own, &process->windows, sums);
	sum = &parts->items[parts->count - 1].sum;
	sum->seen += own.seen;
	sum->beyond += own.beyond * factor;
	sum->variance += own.variance * factor * factor;
}

struct exit_parts exit_parts__by(const struct profile *profile,
				 const struct process_list *processes, exit_key_maker *make_key,
				 const void *context)
{
	__cleanup(cleanup_free) struct keyed_count *items = NULL;
	struct exit_parts parts = { 0 };
	struct sample_sums sums = { 0 };
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < processes->count; i++)
		for (size_t at = 0; at < processes->items[i]->count_count; at++) {
			const struct count *exits = &processes->items[i]->counts[at];

			if (!counted__is_side_exit(&exits->key))
				continue;
			ARRAY_PUSH(items, count, capacity,
				   (struct keyed_count){ .process = i, .position = at });
			make_key(exits, context, items[count - 1].key);
		}
	SORT(items, count, by_key_and_place);
	for (const struct keyed_count *item = items; count--; item++) {
		const struct process *process = processes->items[item->process];
		const struct count *exits = &process->counts[item->position];

		sample_sums__add(&sums, (double)exits->amount, exits->weighed, exits->key.group);
		if (count && !by_key(item, item + 1) && item->process == item[1].process)
			continue;
		add_part(&parts, profile, process, item->key, &sums);
		sums = (struct sample_sums){ 0 };
	}
	return parts;
}

static void make_site_key(const struct count *count, const void *profile, uint64_t *key)
{
	struct tally_row site = site__of(profile, count, count->key.insn, 0);

	memcpy(key, site.key, sizeof(site.key));
}

struct exit_parts exit_parts__by_site(const struct profile *profile,
				      const struct process_list *processes)
{
	return exit_parts__by(profile, processes, make_site_key, profile);
}

void exit_parts__free(struct exit_parts *parts)
{
	free(parts->items);
	*parts = (struct exit_parts){ 0 };
}

struct exit_sum exit_parts__at(const struct exit_parts *parts, const uint64_t *key)
{
	const struct exit_part *part =
		parts->count ? bsearch(key, parts->items, parts->count, sizeof(*part), by_key)
			     : NULL;

	return part ? part->sum : (struct exit_sum){ 0 };
}

struct figure exit_parts__figure(const struct exit_parts *parts, const struct exit_count *all,
				 const struct tally_row *row)
{
	struct figure figure = side_exits__part(all, exit_parts__at(parts, row->key), MARGIN_95);

	figure.value = (double)row->count;
	if (figure.kind == FIGURE_ESTIMATE) {
		figure.interval[0] = fmin(figure.interval[0], figure.value);
		figure.interval[1] = fmax(figure.interval[1], figure.value);
	}
	return figure;
}
