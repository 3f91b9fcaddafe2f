#include "ruby/vm/memory_lines.h"

#include <string.h>

static bool read_lines(void *context, uint64_t address, void *to, size_t size)
{
	struct memory_lines *lines = context;
	uint64_t offset = address % MEMORY_LINE_BYTES, end = address | (MEMORY_LINE_BYTES - 1);
	uint64_t number = address / MEMORY_LINE_BYTES;
	size_t slot = (number ^ number / MEMORY_LINES) % MEMORY_LINES;

	if (size > MEMORY_LINE_BYTES - offset)
		return memory__read(lines->source, address, to, size);
	if (lines->ends[slot] != end) {
		lines->ends[slot] = 0;
		/* A copy of memory need not hold whole lines. */
		if (!memory__read(lines->source, address - offset, lines->bytes[slot],
				  MEMORY_LINE_BYTES))
			return memory__read(lines->source, address, to, size);
		lines->ends[slot] = end;
	}
	memcpy(to, lines->bytes[slot] + offset, size);
	return true;
}

struct memory memory_lines__memory(struct memory_lines *lines)
{
	return (struct memory){ read_lines, lines };
}
