/* Time by method. A method is named by the index of one of its frames: see `frame.method`. */
#pragma once

#include "analysis/measure.h"
#include "profile/tally.h"

struct method_time {
	uint64_t self;
	uint64_t total; /* samples with the method anywhere in the stack, each counted once */
};

/*
 * Indexed by method, or unless `keys` is NULL by that key of each frame, which is less than the
 * number of frames. The caller frees the array.
 */
struct method_time *methods__times(const struct profile *profile,
				   const struct stack_weights *weights, const uint32_t *keys);
/* Ranks them by their own or their total time. Key: the method. */
struct tally methods__rank(const struct profile *profile, const struct method_time *times,
			   bool by_total);

/* Key: the kind of a wait, and the Ruby method that waited. */
struct tally_row methods__wait_of(const struct profile *profile, const struct count *count);
