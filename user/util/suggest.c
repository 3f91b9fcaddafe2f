#include "util/suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WORD 40

static bool same(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* The fewest insertions, deletions, changes and swaps of neighbours, whatever the case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_WORD + 1][MAX_WORD + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i > 0 && j > 0)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion__offer(struct suggestion *suggestion, const char *known)
{
	size_t typed_length = strlen(suggestion->typed), known_length = strlen(known);
	bool abbreviated = typed_length > 1 && strncmp(suggestion->typed, known, typed_length) == 0;
	size_t distance;

	if (typed_length > MAX_WORD || known_length > MAX_WORD)
		return;
	distance = abbreviated
			   ? 1
			   : edit_distance(suggestion->typed, typed_length, known, known_length);
	if (distance > MAX(1, typed_length / 3))
		return;
	if (!suggestion->nearest || distance < suggestion->distance) {
		suggestion->nearest = known;
		suggestion->distance = distance;
	}
}
