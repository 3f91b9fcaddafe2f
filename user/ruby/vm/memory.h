/* A process's memory, live or as it was copied out. */
#pragma once

#include "util/common.h"

struct memory {
	/* True if all `size` bytes were read. */
	bool (*read)(void *context, uint64_t address, void *to, size_t size);
	void *context;
};

static inline bool memory__read(const struct memory *memory, uint64_t address, void *to,
				size_t size)
{
	return memory->read(memory->context, address, to, size);
}

/* 0 if it cannot be read. */
static inline uint64_t memory__word(const struct memory *memory, uint64_t address)
{
	uint64_t word;

	return memory__read(memory, address, &word, sizeof(word)) ? word : 0;
}

/* A variable: the global at `address` in the file, or else at `offset` in what that points to. */
struct location {
	uint64_t address;
	uint32_t offset;
	uint8_t size;
	bool indirect;
};
