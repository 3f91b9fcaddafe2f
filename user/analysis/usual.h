/* What is usual among earlier values, in figures that one odd value does not move. */
#pragma once

#include "util/common.h"

/* With fewer values, nothing is usual yet. */
#define MIN_EARLIER 3

/* Zeroed if there are no values. */
struct usual {
	size_t count;
	double median, spread, highest;
};

/* `errors` is the sum of the values' own errors, whose mean is the least spread. */
struct usual usual__of(const double *values, size_t count, double errors);
