#include "analysis/usual.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Makes the median deviation of normal noise its standard deviation. */
#define DEVIATIONS_PER_MAD 1.4826

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* It sorts them. */
static double median_of(double *values, size_t count)
{
	SORT(values, count, ascending);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct usual usual__of(const double *values, size_t count, double errors)
{
	__cleanup(cleanup_free) double *sorted = xcalloc(count + 1, sizeof(*sorted));
	struct usual usual = { .count = count };

	if (!count)
		return usual;
	memcpy(sorted, values, count * sizeof(*values));
	usual.median = median_of(sorted, count);
	usual.highest = sorted[count - 1];
	for (size_t i = 0; i < count; i++)
		sorted[i] = fabs(sorted[i] - usual.median);
	usual.spread = fmax(DEVIATIONS_PER_MAD * median_of(sorted, count), errors / (double)count);
	return usual;
}
