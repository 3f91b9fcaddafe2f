#include "analysis/stack_weights.h"

#include <stdlib.h>

/* What all wall-clock time is scaled to, since nanoseconds of samples could overflow. */
#define WALL_WHOLE 1e15

/* The stack without the leaf that says what kind of wait it is. */
static uint32_t waiter_of(const struct profile *profile, uint32_t stack)
{
	uint32_t caller = profile->stacks[stack].caller;

	return profile__leaf(profile, stack)->kind == FRAME_STATE && caller != ROOT_STACK ? caller
											  : stack;
}

/* Samples and waits have different units, so each is taken as a part of all wall-clock time. */
static uint64_t part_of_wall(const struct profile *profile, const struct count *count)
{
	double sample_ns = (double)NS_PER_S / (double)profile->rate_hz;
	double all_ns = (double)profile->totals[COUNTED_SAMPLES] * sample_ns +
			(double)profile->totals[COUNTED_WAITS];
	double ns = (double)count->amount * (count->key.type == COUNTED_WAITS ? 1 : sample_ns);

	return (uint64_t)(ns / all_ns * WALL_WHOLE);
}

struct stack_weights stack_weights__of(enum measure_id id, const struct profile *profile,
				       const struct process_list *processes)
{
	__cleanup(measurement__free) struct measurement all =
		measurement__of(id, profile, processes);
	struct stack_weights weights = { xcalloc(profile->stack_count, sizeof(uint64_t)),
					 .ranks = all.ranks };

	FOR_EACH_PROCESS(process, processes)
		for (size_t at = 0; at < process->count_count; at++) {
			const struct count *count = &process->counts[at];
			uint32_t stack = count->key.stack;
			uint64_t amount;

			if (!measure__takes(all.measure, &count->key))
				continue;
			amount = measure__has_type(all.measure, COUNTED_WAITS)
					 ? part_of_wall(profile, count)
					 : measurement__amount(&all, count);
			weights.of_stack[count->key.type == COUNTED_WAITS
						 ? waiter_of(profile, stack)
						 : stack] += amount;
			weights.total += amount;
		}
	return weights;
}

void stack_weights__free(struct stack_weights *weights)
{
	free(weights->of_stack);
}
