/* Turns the instructions that the kernel side lists into text, and emits each listing once. */
#pragma once

#include "ruby/jit/compile_sites.h"
#include "trace/names/dictionary.h"
#include "util/buffer.h"
#include "util/interner.h"

/* Start it with the first two set, and the rest zeroed. */
struct listings {
	const struct listeners *listeners;
	struct dictionary *dictionary;
	struct interner emitted;
};

/* Adds a record's instructions to a listing that is being put together in `draft`. */
void listings__add(struct listings *listings, struct buffer *draft,
		   const struct ruby_binary *binary, const struct instruction_shape *shapes,
		   const struct listing_record *record);
/* Gives the listing's id in the recording. */
uint32_t listings__use(struct listings *listings, const struct buffer *draft);
void listings__free(struct listings *listings);
