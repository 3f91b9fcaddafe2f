/* How much of one measure ended on each stack, for rankings that give shares of it. */
#pragma once

#include "profile/model.h"

struct stack_weights {
	uint64_t *of_stack;
	uint64_t total;
};

/* In samples. */
struct stack_weights stack_weights__cpu(const struct profile *profile,
					const struct process_list *processes);
/* In no unit. A wait counts for the method that waited. The profile must have a rate. */
struct stack_weights stack_weights__wall(const struct profile *profile,
					 const struct process_list *processes);
/* In side exits. */
struct stack_weights stack_weights__exits(const struct profile *profile,
					  const struct process_list *processes);
/* It suits __cleanup(). */
void stack_weights__free(struct stack_weights *weights);
