/* The Rubies that are running now, found through /proc alone. */
#pragma once

#include "trace/process.h"
#include "trace/target.h"

struct census {
	size_t found;
	size_t unreadable;    /* processes that rbloupe is not allowed to look at */
	size_t refused;	      /* Rubies that cannot be traced */
	struct error refusal; /* the first one's reason */
};

/* Visits each Ruby of the target, with its title and JIT read. A process lasts for its visit. */
struct census census__take(struct target *target,
			   void (*visit)(struct process *process, void *context), void *context);
