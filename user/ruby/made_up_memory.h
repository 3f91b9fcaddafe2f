/*
 * Memory for the emulator. Constants are the binary's own. Every variable, and every word that a
 * variable points to, holds a number of its own, so that a result shows where it was read from.
 */
#pragma once

#include "ruby/image.h"
#include "ruby/memory.h"
#include "util/number_map.h"

struct variable {
	struct location location;
	uint64_t value;
};

struct made_up_memory {
	const struct image *image;
	uint64_t seed;
	uint64_t data_start;
	struct variable *variables; /* in the order of their first reading */
	size_t count, capacity;
	struct number_map by_location, by_slot, imports;
	uint8_t *scratch; /* a heap from its start, and a stack from its end */
	uint64_t heap_used;
};

void made_up_memory__init(struct made_up_memory *memory, const struct image *image, uint64_t seed);
void made_up_memory__free(struct made_up_memory *memory);

uint64_t made_up_memory__stack_top(void);

/* Sizes are up to 8. A variable of one or two bytes is 0 or 1. Writes to variables are dropped. */
bool made_up_memory__read(struct made_up_memory *memory, uint64_t address, size_t size,
			  uint64_t *value);
bool made_up_memory__write(struct made_up_memory *memory, uint64_t address, size_t size,
			   uint64_t value);

/* Gives a global flag its value, before it is first read. */
void made_up_memory__set_flag(struct made_up_memory *memory, uint64_t address, bool value);

/* The variable that has been read at this location, or that has this number; or NULL. */
const struct variable *made_up_memory__at(const struct made_up_memory *memory,
					  struct location location);
const struct variable *made_up_memory__holder(const struct made_up_memory *memory, uint64_t value);

/* The constant or scratch bytes at an address, and how many follow; or NULL. */
const char *made_up_memory__bytes(const struct made_up_memory *memory, uint64_t address,
				  size_t *available);

/*
 * If `function` is one that the binary imports, does what the C library would and returns true.
 * All but the allocator and the string functions do nothing, and give 0.
 */
bool made_up_memory__call_import(struct made_up_memory *memory, uint64_t function,
				 const uint64_t *arguments, uint64_t *result);
