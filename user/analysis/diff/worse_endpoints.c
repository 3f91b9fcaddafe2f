#include "analysis/diff/worse_endpoints.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/diff/endpoint_growth.h"
#include "analysis/figure.h"
#include "analysis/usual.h"

/* Of all samples. A smaller growth never matters, and a smaller newcomer explains nothing. */
#define LEAST_SHARE 0.01
#define LEAST_NEWCOMER_SHARE 0.1
/* The median of some ratios has this many times the variance of their mean. */
#define MEDIAN_VARIANCE M_PI_2

/* 0 unless it is listed with a count that can be true. */
static double samples_of(const struct entry_endpoints *entry, const char *name)
{
	double samples = json_number_value(json_object_get(entry->top, name));

	return samples >= 1 && samples <= fmin(entry->samples, LARGEST_FIGURE) ? samples : 0;
}

/* The samples that an endpoint would have now, had it grown as the others did since an entry. */
struct expected_samples {
	double samples; /* 0 if the entry cannot tell */
	double error;	/* from the sampling of that entry, and of the others now */
};

/* It has no say itself, or the larger of two endpoints could never stand out. */
static struct expected_samples expect(const struct entry_endpoints *newest,
				      const struct entry_endpoints *earlier, const char *name)
{
	struct endpoint_samples others[TOP_ENTRY_ENDPOINTS];
	double own = samples_of(earlier, name), sums[SIDE_COUNT] = { 0 }, samples;
	size_t count = 0;
	const char *other;
	json_t *unused;

	json_object_foreach(newest->top, other, unused) {
		double before = samples_of(earlier, other), now = samples_of(newest, other);

		if (count == ARRAY_SIZE(others) || !before || !now || strcmp(other, name) == 0)
			continue;
		others[count++] = (struct endpoint_samples){
			other, { [OLD] = (uint64_t)before, [NEW] = (uint64_t)now }
		};
		sums[OLD] += before;
		sums[NEW] += now;
	}
	if (!own || !count)
		return (struct expected_samples){ 0 };
	samples = own * endpoint_growth__typical(others, count);
	return (struct expected_samples){
		samples, samples * sqrt(1 / own + MEDIAN_VARIANCE * (1 / sums[OLD] + 1 / sums[NEW]))
	};
}

/* What is usual for one endpoint, among the earlier entries that can tell. */
struct endpoint_past {
	struct usual expected, share, cpu;
	size_t listings;
};

static struct endpoint_past past_of(const struct entry_endpoints *newest,
				    const struct entry_endpoints *earlier, size_t count,
				    const char *name)
{
	__cleanup(cleanup_free) double *expected = xcalloc(count + 1, sizeof(double));
	__cleanup(cleanup_free) double *shares = xcalloc(count + 1, sizeof(double));
	__cleanup(cleanup_free) double *cpus = xcalloc(count + 1, sizeof(double));
	size_t known = 0, listings = 0;
	double errors = 0;

	for (const struct entry_endpoints *entry = earlier; entry < earlier + count; entry++) {
		struct expected_samples expectation = expect(newest, entry, name);

		listings += samples_of(entry, name) > 0;
		if (!expectation.samples)
			continue;
		expected[known] = expectation.samples;
		shares[known] = samples_of(entry, name) / entry->samples;
		cpus[known] = shares[known] * entry->cpu;
		errors += expectation.error;
		known++;
	}
	return (struct endpoint_past){ usual__of(expected, known, errors),
				       usual__of(shares, known, 0), usual__of(cpus, known, 0),
				       listings };
}

/* It also stands out when the others get faster, so its own CPU time must have grown too. */
static bool is_worse(const struct entry_endpoints *newest, double samples,
		     const struct endpoint_past *past, double threshold, double spreads)
{
	double excess = samples - past->expected.median, share = samples / newest->samples;

	return excess > threshold / 100 * past->expected.median &&
	       excess > LEAST_SHARE * newest->samples &&
	       excess > spreads * hypot(past->expected.spread, sqrt(samples)) &&
	       share > past->share.median && share * newest->cpu >= LEAST_EXCESS * past->cpu.median;
}

static void keep_largest(struct worse_endpoints *worse, struct worse_endpoint added)
{
	size_t at = worse->count;

	if (worse->count < MAX_WORSE_ENDPOINTS)
		worse->count++;
	for (; at && worse->items[at - 1].excess < added.excess; at--)
		if (at < MAX_WORSE_ENDPOINTS)
			worse->items[at] = worse->items[at - 1];
	if (at < MAX_WORSE_ENDPOINTS)
		worse->items[at] = added;
}

struct worse_endpoints worse_endpoints__find(const struct entry_endpoints *newest,
					     const struct entry_endpoints *earlier, size_t count,
					     double threshold, double spreads)
{
	struct worse_endpoints worse = { .newcomer_percent = 100 * LEAST_NEWCOMER_SHARE };
	size_t left = count < MIN_EARLIER ? 0 : TOP_ENTRY_ENDPOINTS;

	for (void *at = json_object_iter(newest->top); at && left;
	     at = json_object_iter_next(newest->top, at), left--) {
		const char *name = json_object_iter_key(at);
		double samples = samples_of(newest, name),
		       percent = 100 * samples / newest->samples;
		struct endpoint_past past = past_of(newest, earlier, count, name);

		if (past.listings < MIN_EARLIER && percent >= worse.newcomer_percent) {
			worse.newcomer = name;
			worse.newcomer_percent = percent;
		}
		if (past.expected.count < MIN_EARLIER)
			continue;
		worse.has_judged = true;
		if (is_worse(newest, samples, &past, threshold, spreads))
			keep_largest(&worse, (struct worse_endpoint){
						     name, percent, 100 * past.share.median,
						     samples / past.expected.median,
						     samples - past.expected.median });
	}
	return worse;
}
