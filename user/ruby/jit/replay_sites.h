/* What --for-replay needs to know of a binary, beyond what --compiles does. */
#pragma once

#include "ruby/jit/compile_sites.h"

/* Fills in the replay layout, its probes and each instruction's peek; or else the reason. */
void replay_sites__add(struct compile_sites *found, const struct ruby_binary *binary,
		       const struct image *image);

/* What a shape's id says, beside its index. */
struct shape_traits {
	bool is_complex; /* its fields are in a table */
	int slot; /* which of the GC's sizes of slot its object is in; -1 if it does not say */
};

struct shape_traits replay_sites__shape_traits(const struct replay_layout *layout, uint32_t id);
