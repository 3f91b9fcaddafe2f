/* The application's own lines, each with the time of the gems and core methods that it calls. */
#pragma once

#include "analysis/origins.h"

struct own_lines {
	struct tally lines; /* ranked. Key: the first frame at a line */
	/* Merged. Key: that frame, and one of the stacks whose time one origin has spent under it.
	 */
	struct tally spenders;
	bool calls_gems;
};

struct own_lines own_lines__of(const struct profile *profile, const struct origins *origins,
			       const struct stack_weights *weights);
/* It suits __cleanup(). */
void own_lines__free(struct own_lines *lines);

/* Ranks the rows of `spenders` that are a line's. */
struct tally own_lines__spenders(const struct own_lines *lines, uint64_t frame);
