#include "profile/tally.h"

#include <stdlib.h>

void tally__add(struct tally *tally, struct tally_row row)
{
	ARRAY_PUSH(tally->rows, tally->count, tally->capacity, row);
	tally->total += row.count;
}

int tally_row__compare(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	for (size_t i = 0; i < TALLY_KEY_PARTS; i++)
		if (a->key[i] != b->key[i])
			return COMPARE(a->key[i], b->key[i]);
	return 0;
}

static int by_count(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : tally_row__compare(a, b);
}

void tally__merge(struct tally *tally)
{
	size_t last = 0;

	if (!tally->count)
		return;
	SORT(tally->rows, tally->count, tally_row__compare);
	for (size_t i = 1; i < tally->count; i++) {
		if (tally_row__compare(&tally->rows[last], &tally->rows[i]) == 0)
			tally->rows[last].count += tally->rows[i].count;
		else
			tally->rows[++last] = tally->rows[i];
	}
	tally->count = last + 1;
}

void tally__rank(struct tally *tally)
{
	tally__merge(tally);
	SORT(tally->rows, tally->count, by_count);
}

struct tally_row *tally__first_from(const struct tally *tally, const struct tally_row *row)
{
	size_t low = 0, high = tally->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (tally_row__compare(&tally->rows[middle], row) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? tally->rows + low : tally->rows;
}

uint64_t tally__at(const struct tally *tally, const struct tally_row *row)
{
	const struct tally_row *found = tally__first_from(tally, row);

	return tally->count && found < tally->rows + tally->count &&
			       tally_row__compare(found, row) == 0
		       ? found->count
		       : 0;
}

size_t tally__top(const struct tally *tally, size_t limit)
{
	return tally->count < limit ? tally->count : limit;
}

void tally__free(struct tally *tally)
{
	free(tally->rows);
	*tally = (struct tally){ 0 };
}
