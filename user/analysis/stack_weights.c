#include "analysis/stack_weights.h"

#include <stdlib.h>

#include "analysis/exits/side_exits.h"

/* What all wall-clock time is scaled to, since nanoseconds of samples could overflow. */
#define WALL_WHOLE 1e15

static struct stack_weights none(const struct profile *profile)
{
	return (struct stack_weights){ xcalloc(profile->stack_count, sizeof(uint64_t)), 0 };
}

static void add(struct stack_weights *weights, uint32_t stack, uint64_t amount)
{
	weights->of_stack[stack] += amount;
	weights->total += amount;
}

struct stack_weights stack_weights__cpu(const struct profile *profile,
					const struct process_list *processes)
{
	struct stack_weights weights = none(profile);

	FOR_EACH_COUNT(count, processes, COUNTED_SAMPLES)
		add(&weights, count->key.stack, count->amount);
	return weights;
}

/* The stack without the leaf that says what kind of wait it is. */
static uint32_t waiter_of(const struct profile *profile, uint32_t stack)
{
	uint32_t caller = profile->stacks[stack].caller;

	return profile__leaf(profile, stack)->kind == FRAME_STATE && caller != ROOT_STACK ? caller
											  : stack;
}

struct stack_weights stack_weights__wall(const struct profile *profile,
					 const struct process_list *processes)
{
	double sample_ns = (double)NS_PER_S / (double)profile->rate_hz;
	double all_ns = (double)profile->totals[COUNTED_SAMPLES] * sample_ns +
			(double)profile->totals[COUNTED_WAITS];
	struct stack_weights weights = none(profile);

	FOR_EACH_COUNT(count, processes, COUNTED_SAMPLES)
		add(&weights, count->key.stack,
		    (uint64_t)((double)count->amount * sample_ns / all_ns * WALL_WHOLE));
	FOR_EACH_COUNT(count, processes, COUNTED_WAITS)
		add(&weights, waiter_of(profile, count->key.stack),
		    (uint64_t)((double)count->amount / all_ns * WALL_WHOLE));
	return weights;
}

struct stack_weights stack_weights__exits(const struct profile *profile,
					  const struct process_list *processes)
{
	struct exit_count exits = side_exits__count(profile, processes);
	struct stack_weights weights = none(profile);

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			add(&weights, count->key.stack, side_exits__amount(profile, &exits, count));
	return weights;
}

void stack_weights__free(struct stack_weights *weights)
{
	free(weights->of_stack);
}
