#include "analysis/diff/endpoint_growth.h"

#include <math.h>
#include <stdlib.h>

double endpoint_growth__ratio(const struct endpoint_samples *endpoint)
{
	return ((double)endpoint->samples[NEW] + 1) / ((double)endpoint->samples[OLD] + 1);
}

static int by_ratio(const void *left, const void *right)
{
	return COMPARE(endpoint_growth__ratio(left), endpoint_growth__ratio(right));
}

/* A large one is known better, but must not outvote the rest. */
static double weight_of(const struct endpoint_samples *endpoint)
{
	return sqrt((double)(endpoint->samples[OLD] + endpoint->samples[NEW]));
}

double endpoint_growth__typical(struct endpoint_samples *items, size_t count)
{
	double left = 0;
	size_t at = 0;

	SORT(items, count, by_ratio);
	for (size_t i = 0; i < count; i++)
		left += weight_of(&items[i]) / 2;
	while (at + 1 < count && (left -= weight_of(&items[at])) > 0)
		at++;
	return endpoint_growth__ratio(&items[at]);
}
