/* Time by method. A method is named by the index of one of its frames: see `frame.method`. */
#pragma once

#include "analysis/stack_weights.h"
#include "profile/tally.h"

struct method_time {
	uint64_t self;
	uint64_t total; /* samples with the method anywhere in the stack, each counted once */
};

/* The CPU samples of these processes, indexed by method. The caller frees the array. */
struct method_time *methods__times(const struct profile *profile,
				   const struct process_list *processes);
/* The same by another key of each frame, which is less than the number of frames. */
struct method_time *methods__times_by(const struct profile *profile,
				      const struct process_list *processes, const uint32_t *keys);

/* The same of any measure. */
struct method_time *methods__weighed(const struct profile *profile,
				     const struct stack_weights *weights);

/* Ranks the Ruby methods by the samples that found them in the interpreter. Key: the method. */
struct tally methods__interpreted(const struct profile *profile,
				  const struct process_list *processes);

/* Ranks waits in nanoseconds. Key: the method that names the wait, and the Ruby one that waited. */
struct tally methods__waiting(const struct profile *profile, const struct process_list *processes);
