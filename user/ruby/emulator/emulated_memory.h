/*
 * Memory for the emulator. Constants are the binary's own. Every variable, and every word that a
 * variable points to, holds a number of its own, so that a result shows where it was read from.
 */
#pragma once

#include "ruby/elf/image.h"
#include "ruby/vm/memory.h"
#include "util/number_map.h"

struct variable {
	struct location location;
	uint64_t value;
};

/* Stands in for all that is neither constant nor scratch. A thread's variables are then 0. */
struct variable_model {
	bool (*read)(void *context, uint64_t address, size_t size, uint64_t *value);
	bool (*write)(void *context, uint64_t address, size_t size, uint64_t value);
	void *context;
};

struct emulated_memory {
	const struct variable_model *model; /* or NULL */
	const struct image *image;
	uint64_t seed;
	uint64_t data_start;
	struct variable *variables; /* in the order of their first reading */
	size_t count, capacity;
	struct number_map by_location, by_slot, imports;
	uint8_t *scratch; /* a heap from its start, and a stack from its end */
	uint64_t heap_used;
};

void emulated_memory__init(struct emulated_memory *memory, const struct image *image,
			   uint64_t seed);
void emulated_memory__free(struct emulated_memory *memory);

uint64_t emulated_memory__stack_top(void);
uint64_t emulated_memory__thread_locals(void);

/* Sizes are up to 8. A variable of one or two bytes is 0 or 1. Writes to variables are dropped. */
bool emulated_memory__read(struct emulated_memory *memory, uint64_t address, size_t size,
			   uint64_t *value);
bool emulated_memory__write(struct emulated_memory *memory, uint64_t address, size_t size,
			    uint64_t value);

/* Gives a global flag its value, before it is first read. */
void emulated_memory__set_flag(struct emulated_memory *memory, uint64_t address, bool value);

/* The variable that has been read at this location, or that has this number; or NULL. */
const struct variable *emulated_memory__at(const struct emulated_memory *memory,
					   struct location location);
const struct variable *emulated_memory__holder(const struct emulated_memory *memory,
					       uint64_t value);

/* The constant or scratch bytes at an address, and how many follow; or NULL. */
const char *emulated_memory__bytes(const struct emulated_memory *memory, uint64_t address,
				   size_t *available);

/*
 * If `function` is one that the binary imports, does what the C library would and returns true.
 * All but the allocator and the string functions do nothing, and give 0.
 */
bool emulated_memory__call_import(struct emulated_memory *memory, uint64_t function,
				  const uint64_t *arguments, uint64_t *result);
