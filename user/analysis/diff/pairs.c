#include "analysis/diff/pairs.h"

#include <math.h>
#include <stdlib.h>

/* A smaller change does not matter, however sure it is: in points of a share, or of the figure. */
#define LEAST_POINTS 0.5
#define LEAST_SHARE 0.1
#define LEAST_SECONDS 0.05

const struct unit_words units[UNIT_COUNT] = {
	[UNIT_SHARE] = { "percent", "%", LEAST_POINTS },
	[UNIT_CPU] = { "percent_of_one_cpu", "%", LEAST_POINTS },
	[UNIT_RATE] = { "per_second", "/s", 0 },
	[UNIT_NUMBER] = { "number", "", 0 },
	[UNIT_SECONDS] = { "seconds", " s", LEAST_SECONDS },
	[UNIT_THREAD] = { "percent_of_one_thread", "%", LEAST_POINTS },
	[UNIT_BYTES] = { "bytes", "", 0 },
};

enum change pair__judge(const struct pair *pair)
{
	return figure__judge(pair->figures[OLD], pair->figures[NEW], units[pair->unit].least,
			     pair->unit == UNIT_SHARE ? 0 : LEAST_SHARE);
}

void pairs__add(struct pairs *pairs, struct pair pair)
{
	pairs->changed += change__is_real(pair.verdict);
	pairs->undecided += pair.verdict == CHANGE_UNDECIDED;
	ARRAY_PUSH(pairs->items, pairs->count, pairs->capacity, pair);
}

void pairs__add_judged(struct pairs *pairs, struct pair pair)
{
	pair.verdict = pair__judge(&pair);
	pairs__add(pairs, pair);
}

/* The size of a change, for sorting. Counters have no common unit, so theirs is relative. */
static double gap_of(const struct pair *pair)
{
	double before = pair->figures[OLD].value, after = pair->figures[NEW].value;
	double larger = fmax(before, after);

	/* A lower bound says nothing of how large a gap is, but for what the ranges prove. */
	if (pair->figures[OLD].kind == FIGURE_AT_LEAST ||
	    pair->figures[NEW].kind == FIGURE_AT_LEAST)
		return fmax(fmax(pair->figures[NEW].low - pair->figures[OLD].high,
				 pair->figures[OLD].low - pair->figures[NEW].high),
			    0);
	return fabs(after - before) /
	       (pair->method == NO_METHOD && pair->unit != UNIT_SHARE && larger > 0 ? larger : 1);
}

static int rank_of(const struct pair *pair)
{
	return change__is_real(pair->verdict) ? 0 : pair->verdict == CHANGE_UNDECIDED ? 1 : 2;
}

static int changes_first(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	int order = COMPARE(rank_of(a), rank_of(b));

	order = order ?: COMPARE(b->leads, a->leads);
	order = order ?: COMPARE(a->method != NO_METHOD, b->method != NO_METHOD);
	order = order ?: COMPARE(gap_of(b), gap_of(a));
	order = order ?: COMPARE(a->method, b->method);
	return order ?: strcmp(a->name ?: "", b->name ?: "");
}

void pairs__sort(struct pairs *pairs)
{
	SORT(pairs->items, pairs->count, changes_first);
}
