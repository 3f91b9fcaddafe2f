/* An instruction is read from its own bytes alone, and a function decodes whole or not at all. */
#include <stdlib.h>

#include "../unit/code_support.h"
#include "ruby/arch/x86_64/encoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool needs_exactly_its_bytes(const uint8_t *data, size_t size)
{
	struct encoding whole = encoding__read(data, size), alone;

	if (whole.kind != ENCODING_KNOWN)
		return whole.size == 0;
	if (whole.size == 0 || whole.size > size || whole.size > MAX_INSTRUCTION_BYTES)
		return false;
	alone = encoding__read(data, whole.size);
	return alone.size == whole.size && alone.writes == whole.writes &&
	       alone.distance == whole.distance &&
	       encoding__read(data, whole.size - 1).kind != ENCODING_KNOWN;
}

static bool decodes_whole_or_not_at_all(const uint8_t *data, size_t size)
{
	__cleanup(code__free) struct code code = { 0 };
	uint64_t next = FUNCTION_START;

	if (!decode_function(&code, data, size))
		return code.count == 0;
	for (size_t i = 0; i < code.count && code.instructions[i].address == next; i++)
		next += code.instructions[i].size;
	return next == FUNCTION_START + size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!needs_exactly_its_bytes(data, size) || !decodes_whole_or_not_at_all(data, size))
		abort();
	return 0;
}
