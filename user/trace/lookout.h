/*
 * When to look at the kernel's reports of new code mappings. A JIT makes one for each compilation,
 * so they wake nobody. A new Ruby comes soon after an exec, so looks follow each exec, ever more
 * slowly; a library that is loaded later waits for the next drain.
 */
#pragma once

#include "map_entries.h"
#include "util/common.h"

/* A zeroed struct is at rest. */
struct lookout {
	uint64_t execs;	  /* that it knows of */
	uint64_t step_ns; /* since the look before; 0 at rest */
	uint64_t next_ns;
	uint64_t paid_ns; /* until when its looks would have lasted, at their sustained pace */
};

/* Call it after each look. Returns when the next is due, or UINT64_MAX if an exec will wake it. */
uint64_t lookout__plan(struct lookout *lookout, struct shared_state *shared, uint64_t now);
