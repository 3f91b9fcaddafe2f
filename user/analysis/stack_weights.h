/* How much of one measure ended on each stack, for rankings that give shares of it. */
#pragma once

#include "analysis/measure.h"

struct stack_weights {
	uint64_t *of_stack;
	uint64_t total;
	bool ranks; /* as in struct measurement */
};

/* In the measure's unit, or with waits in none. A wait counts for the method that waited. */
struct stack_weights stack_weights__of(enum measure_id id, const struct profile *profile,
				       const struct process_list *processes);
/* It suits __cleanup(). */
void stack_weights__free(struct stack_weights *weights);
