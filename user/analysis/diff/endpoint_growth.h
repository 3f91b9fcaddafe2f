/* Tells one endpoint's growth between two recordings from the growth that all of them share. */
#pragma once

#include "analysis/diff/matching.h"

/* An endpoint is worse only if it has grown by this much more than the others typically have. */
#define LEAST_EXCESS 1.1

struct endpoint_samples {
	const char *name;
	uint64_t samples[SIDE_COUNT];
};

double endpoint_growth__ratio(const struct endpoint_samples *endpoint);

/*
 * When one endpoint gets faster, the shares of all others grow alike, which is no cost. So it is
 * the median ratio that stands for no change. It takes one or more, and sorts them by their ratios.
 */
double endpoint_growth__typical(struct endpoint_samples *items, size_t count);
