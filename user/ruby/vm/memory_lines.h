/* Reads memory by whole lines and keeps them, where one moment's structs are read field by field.
 */
#pragma once

#include "ruby/vm/memory.h"

#define MEMORY_LINE_BYTES 512
#define MEMORY_LINES 16

/* Set the source, and zero the rest. */
struct memory_lines {
	const struct memory *source;
	uint64_t ends[MEMORY_LINES]; /* the last address of each line, or 0 */
	uint8_t bytes[MEMORY_LINES][MEMORY_LINE_BYTES];
};

/* It points to `lines`, and may give anything that has been read since those were zeroed. */
struct memory memory_lines__memory(struct memory_lines *lines);
