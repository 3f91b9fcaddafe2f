/* Finds the endpoints that have grown beside the others in the newest entry of a history. */
#pragma once

#include <jansson.h>

#include "util/common.h"

/* An entry's key for the samples of its largest endpoints, and how many it keeps. */
#define ENDPOINTS_KEY "top_endpoint_samples"
#define TOP_ENTRY_ENDPOINTS 30

#define MAX_WORSE_ENDPOINTS 5

/* What one entry says. */
struct entry_endpoints {
	json_t *top;	/* an object of samples by name */
	double samples; /* in all; above 0 */
	double cpu;	/* in any unit that the entries share */
};

/* Its names point into the newest entry. */
struct worse_endpoints {
	bool has_judged; /* some endpoint could be compared */
	struct worse_endpoint {
		const char *name;
		double percent, percent_before; /* of all samples */
		double factor;			/* its growth, over that of the others */
		double excess;			/* in samples, beyond what that explains */
	} items[MAX_WORSE_ENDPOINTS];		/* the largest excess first */
	size_t count;
	/* The largest that too few earlier entries have, as with a job that seldom runs; or NULL.
	 */
	const char *newcomer;
	double newcomer_percent;
};

/* `threshold` is in percent, and `spreads` in spreads of the earlier entries. */
struct worse_endpoints worse_endpoints__find(const struct entry_endpoints *newest,
					     const struct entry_endpoints *earlier, size_t count,
					     double threshold, double spreads);
