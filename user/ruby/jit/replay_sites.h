/* What --for-replay needs to know of a binary, beyond what --compiles does. */
#pragma once

#include "records/compile.h"
#include "records/replay.h"
#include "ruby/binary.h"

int replay_sites__find_layout(struct replay_layout *layout, const struct ruby_binary *binary,
			      const struct image *image, struct error *error);

/* Adds a site at each of the JIT's hooks through which the VM changes what it will compile. */
int replay_sites__add_hooks(struct probe_sites *sites, const struct image *image,
			    struct error *error);

/* What the JIT looks at when it compiles an instruction. */
enum peek replay_sites__peek(const char *instruction, const struct instruction_shape *shape);

/* What a shape's id says, beside its index. */
struct shape_traits {
	bool is_complex; /* its fields are in a table */
	int slot; /* which of the GC's sizes of slot its object is in; -1 if it does not say */
};

struct shape_traits replay_sites__shape_traits(const struct replay_layout *layout, uint32_t id);
