/* Reads the addresses of globals, and offsets into them, out of a binary's short functions. */
#pragma once

#include "ruby/elf/image.h"

#define MAX_LOAD_CHAIN 4

/* A value that is found by following pointers from a global: *(*(global) + offsets[0])... */
struct load_chain {
	uint64_t global;
	int64_t offsets[MAX_LOAD_CHAIN];
	size_t count;
	uint64_t mask; /* the bits of the last value that are used */
};

/* What a short function with no arguments returns, when none of its pointers is NULL. */
bool globals__returned_value(const struct image *image, uint64_t function,
			     struct load_chain *chain);

/*
 * Calls `visit` with each global that a function names, and those that it leads to within `depth`
 * calls, until it returns true. Returns whether it did.
 */
bool globals__search(const struct image *image, uint64_t function, int depth,
		     bool (*visit)(uint64_t address, void *context), void *context);

/* The first global that a function names, or 0. */
uint64_t globals__first(const struct image *image, uint64_t function);

/* If the function calls one that only returns a boolean global, that global; or else 0. */
uint64_t globals__flag_read_by_callee(const struct image *image, uint64_t function);

/* The ranges that a function clears with memset, in order. Returns how many. */
size_t globals__cleared_ranges(const struct image *image, uint64_t function,
			       struct address_range *ranges, size_t capacity);

/* The global that the code at `address` increments before its first jump, or 0. */
uint64_t globals__incremented(const struct image *image, uint64_t address);

/* The offset of the one field from `least` on that a function uses through a pointer, or 0. */
uint64_t globals__far_field(const struct image *image, uint64_t function, int64_t least);
