/* Decodes this CPU's machine code, and searches it where decoding all would take too long. */
#pragma once

#include "ruby/arch/instruction.h"
#include "ruby/elf/image.h"

/* Appends the instructions of a function. False if any of it does not decode. */
bool decoder__decode(struct code *code, const struct image *image, struct address_range function);

/* Where the PLT's entry at `address` leads; or that address, if it has none. */
uint64_t decoder__through_plt(const struct image *image, uint64_t address);

/*
 * The first address in `range` that may be inside an instruction that calls `target`, jumps to it
 * or takes its address; or 0. Only decoding can tell whether it is.
 */
uint64_t decoder__find_reference(const struct image *image, struct address_range range,
				 uint64_t target);
/* If such a reference may be a call, where that would begin; else 0. */
uint64_t decoder__call_around(const struct image *image, uint64_t reference);

/* The address that an instruction at `address` would take, if one began there; or 0. */
uint64_t decoder__address_taken(const struct image *image, uint64_t address);

/* Whether a function seems to have this constant, but for the bits of `ignored`. */
bool decoder__has_constant(const struct image *image, struct address_range function,
			   uint32_t constant, uint32_t ignored);
