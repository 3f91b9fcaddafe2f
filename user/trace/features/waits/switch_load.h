/*
 * The kernel calls the hook for waits at every context switch on the host, which costs each task a
 * little, whether it is a target or not. This says when a CPU switches too often for the budget.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bounds.h"

/* Set `budget` and `looked_ns`, and leave the rest zeroed. */
struct switch_load {
	double budget; /* a share of each CPU's time */
	uint64_t looked_ns;
	double share; /* that the hook would take of the busiest CPU, while there are rests */
	struct {
		uint64_t switches;
		double debt_ns;
	} cpus[MAX_WALK_SLOTS];
};

/*
 * Takes how many switches the hook has ever seen on each CPU. Since the last call it has been on
 * from `on_ns`. Gives N, where it should now be on for one Nth of the time.
 */
unsigned int switch_load__update(struct switch_load *load, const uint64_t *switches, size_t count,
				 uint64_t on_ns, uint64_t now);
