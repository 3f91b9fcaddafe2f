/* Takes some bytes as the one function of an image. */
#pragma once

#include "ruby/code/code.h"

#define FUNCTION_START 0x1000

/* The image points to `function`, which this fills in. */
static inline struct image image_of(struct function *function, const uint8_t *bytes, size_t size)
{
	*function = (struct function){ .range = { FUNCTION_START, FUNCTION_START + size } };
	return (struct image){ .bytes = (uint8_t *)bytes,
			       .span = function->range,
			       .code = function->range,
			       .functions = function,
			       .function_count = 1 };
}

static inline bool decode_function(struct code *code, const uint8_t *bytes, size_t size)
{
	struct function function;
	struct image image = image_of(&function, bytes, size);

	return code__add_function(code, &image, FUNCTION_START);
}
