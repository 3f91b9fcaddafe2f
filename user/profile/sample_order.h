/*
 * Puts counts in time order. The amounts are the counts', and the times are those of their moments.
 * A count that has none is spread over the spans that it fell in.
 */
#pragma once

#include "profile/model.h"

struct timed_sample {
	uint64_t at_ns, weight;
	uint32_t thread, stack;
	bool is_wait;
	uint8_t state; /* as in struct moment */
};

struct timed_samples {
	struct timed_sample *items; /* in no order */
	size_t count, capacity;
	size_t added; /* by splitting moments */
};

/* `types` are the types of count, as bits: samples and waits. The weights are in samples. */
struct timed_samples sample_order__of(const struct profile *profile, unsigned int types);
/* It suits __cleanup(). */
void timed_samples__free(struct timed_samples *samples);
