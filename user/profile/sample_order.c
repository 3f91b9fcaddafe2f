#include "profile/sample_order.h"

#include <math.h>
#include <stdlib.h>

#include "profile/call_tree.h"
#include "profile/tally.h"

/* With more samples, each weighs more. */
#define MOST_OF_A_MOMENT 100
#define MOST_ADDED 500000 /* to one for each moment */

enum {
	KEY_STACK,
	KEY_THREAD,
	KEY_IS_WAIT,
	KEY_STATE
};

/* A time at which some of one count's amount may go. */
struct placing {
	struct tally_row row; /* first, to be compared as one. Its count is its weight */
	uint64_t at_ns, ns;
};

struct placings {
	struct placing *items;
	size_t count, capacity;
};

static struct tally_row row_of(const struct counted *key, uint64_t amount)
{
	return (struct tally_row){
		{ key->stack, key->thread, count_type__is_wait(key->type), key->kind }, amount
	};
}

static int by_key_and_time(const void *left, const void *right)
{
	const struct placing *a = left, *b = right;

	return tally_row__compare(a, b) ?: COMPARE(a->at_ns, b->at_ns);
}

static void add_spans(struct placings *placings, size_t real, const struct profile *profile,
		      const struct process *process)
{
	const uint64_t *ends_ns = profile->timeline.ends_ns;

	for (size_t i = 0; i < process->span_counts.count; i++) {
		const struct span_count *span = &process->span_counts.items[i];
		const struct counted *key = &process->counts[span->count].key;
		struct placing placing = { row_of(key, span->amount),
					   .at_ns = span->span ? ends_ns[span->span - 1] : 0 };

		placing.ns = ends_ns[span->span] - placing.at_ns;
		if ((key->type == COUNTED_SAMPLES || count_type__is_wait(key->type)) &&
		    !(real && placings->items &&
		      bsearch(&placing, placings->items, real, sizeof(placing),
			      tally_row__compare)))
			ARRAY_PUSH(placings->items, placings->count, placings->capacity, placing);
	}
}

static struct placings placings_of(const struct profile *profile)
{
	const struct moments *moments = &profile->timeline.moments;
	struct placings placings = { 0 };

	for (const struct moment *each = moments->items;
	     each && each < moments->items + moments->count; each++)
		ARRAY_PUSH(placings.items, placings.count, placings.capacity,
			   (struct placing){
				   { { each->stack, each->thread, each->is_wait, each->state },
				     each->ns ?: 1 },
				   each->at_ns,
				   each->ns });
	SORT(placings.items, placings.count, by_key_and_time);
	for (size_t i = 0; i < profile->process_count; i++)
		add_spans(&placings, moments->count, profile, &profile->processes[i]);
	SORT(placings.items, placings.count, by_key_and_time);
	return placings;
}

static void add_samples(struct timed_samples *samples, const struct placing *placing,
			uint64_t weight)
{
	const uint64_t *key = placing->row.key;
	uint64_t most = placing->ns && samples->added < MOST_ADDED ? MOST_OF_A_MOMENT : 1;
	uint64_t parts = weight < most ? weight : most;

	samples->added += parts > 1 ? parts - 1 : 0;
	for (uint64_t i = 0; i < parts; i++)
		ARRAY_PUSH(samples->items, samples->count, samples->capacity,
			   (struct timed_sample){ placing->at_ns + placing->ns / parts * i,
						  weight / parts + (i < weight % parts),
						  (uint32_t)key[KEY_THREAD],
						  (uint32_t)key[KEY_STACK], key[KEY_IS_WAIT],
						  (uint8_t)key[KEY_STATE] });
}

/* Shares out a weight among the placings from `first` to before `end`. */
static void share_out(struct timed_samples *samples, const struct placing *first,
		      const struct placing *end, uint64_t weight)
{
	long double whole = 0, so_far = 0;
	uint64_t given = 0;

	for (const struct placing *each = first; each < end; each++)
		whole += each->row.count;
	for (const struct placing *each = first; each < end; each++) {
		uint64_t due;

		so_far += each->row.count;
		due = (uint64_t)roundl(so_far / whole * weight);
		add_samples(samples, each, due - given);
		given = due;
	}
}

struct timed_samples sample_order__of(const struct profile *profile, unsigned int types)
{
	struct placings placings = placings_of(profile);
	__cleanup(cleanup_free) struct placing *items = placings.items;
	__cleanup(tally__free) struct tally amounts = { 0 };
	struct timed_samples samples = { 0 };
	struct wait_rounding rounding = { .rate_hz = profile->rate_hz };
	size_t first = 0;

	for (size_t i = 0; i < profile->process_count; i++)
		for (size_t at = 0; at < profile->processes[i].count_count; at++) {
			const struct count *count = &profile->processes[i].counts[at];

			if (types & 1U << count->key.type)
				tally__add(&amounts, row_of(&count->key, count->amount));
		}
	tally__merge(&amounts);
	FOR_EACH_ROW(row, &amounts) {
		uint64_t weight = row->key[KEY_IS_WAIT] ? wait_rounding__next(&rounding, row->count)
							: row->count;
		size_t end;

		while (first < placings.count && tally_row__compare(&items[first], row) < 0)
			first++;
		for (end = first;
		     end < placings.count && tally_row__compare(&items[end], row) == 0;)
			end++;
		if (end > first)
			share_out(&samples, items + first, items + end, weight);
		else
			add_samples(&samples, &(struct placing){ .row = *row }, weight);
	}
	return samples;
}

void timed_samples__free(struct timed_samples *samples)
{
	free(samples->items);
}
