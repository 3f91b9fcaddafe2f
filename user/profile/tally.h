/* Sums counts by a key of a few numbers, and ranks the sums. */
#pragma once

#include "util/common.h"

#define TALLY_KEY_PARTS 4

struct tally_row {
	uint64_t key[TALLY_KEY_PARTS];
	uint64_t count;
};

/* A zeroed struct is empty. */
struct tally {
	struct tally_row *rows;
	size_t count, capacity;
	uint64_t total;
};

#define TALLY_ADD(tally, amount, ...) \
	tally__add((tally), (struct tally_row){ .key = { __VA_ARGS__ }, .count = (amount) })

#define FOR_EACH_ROW(row_, tally)                                                      \
	for (const struct tally_row *row_ = (tally)->rows; /* NOLINT(*-parentheses) */ \
	     (row_) && (row_) < (tally)->rows + (tally)->count; (row_)++)

/* Orders two rows by their keys, as qsort wants. */
int tally_row__compare(const void *left, const void *right);

void tally__add(struct tally *tally, struct tally_row row);
/* Sorts the rows by key, and merges those with equal keys. */
void tally__merge(struct tally *tally);
/* Merges the rows, and puts the largest first. Ties stay in the order of their keys. */
void tally__rank(struct tally *tally);
/* In a merged tally, the first row whose key is not below this one's, or else its end. */
struct tally_row *tally__first_from(const struct tally *tally, const struct tally_row *row);
/* In a merged tally, the count with this row's key, or 0. */
uint64_t tally__at(const struct tally *tally, const struct tally_row *row);
/* How many rows a list of at most `limit` shows. */
size_t tally__top(const struct tally *tally, size_t limit);
/* It suits __cleanup(). */
void tally__free(struct tally *tally);
