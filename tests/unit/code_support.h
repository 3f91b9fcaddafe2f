/* Decodes some bytes as the one function of an image. */
#pragma once

#include "ruby/x86_64/code.h"

#define FUNCTION_START 0x1000

static inline bool decode_function(struct code *code, const uint8_t *bytes, size_t size)
{
	struct function function = { .range = { FUNCTION_START, FUNCTION_START + size } };
	struct image image = { .bytes = (uint8_t *)bytes,
			       .span = function.range,
			       .code = function.range,
			       .functions = &function,
			       .function_count = 1 };

	return code__add_function(code, &image, FUNCTION_START);
}
