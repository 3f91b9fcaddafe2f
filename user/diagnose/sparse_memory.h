/* Some bytes of a process's memory, and the addresses at which a read failed. */
#pragma once

#include "util/number_map.h"

#define CELL_BYTES 8
#define MAX_CELLS 32768

/* An aligned word. Bit n of `known` stands for its byte n. */
struct cell {
	uint64_t address;
	uint64_t value;
	uint8_t known;
};

/* A zeroed struct is empty. */
struct sparse_memory {
	struct cell *cells; /* in the order in which they were added */
	size_t cell_count, cell_capacity;
	uint64_t *holes;
	size_t hole_count, hole_capacity;
	struct number_map cell_of_address, hole_of_address;
	bool overflowed; /* something was not added, for lack of room */
};

void sparse_memory__free(struct sparse_memory *memory);

/* A byte that is known keeps its value. NULL stands for zeros. */
void sparse_memory__add(struct sparse_memory *memory, uint64_t address, const void *bytes,
			size_t size);
void sparse_memory__add_hole(struct sparse_memory *memory, uint64_t address);
bool sparse_memory__has_hole(const struct sparse_memory *memory, uint64_t address);

/* True if all `size` bytes are known. */
bool sparse_memory__read(const struct sparse_memory *memory, uint64_t address, void *to,
			 size_t size);
