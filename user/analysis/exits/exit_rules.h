/* Why a side exit happened, going by its evidence and its JIT's source, and what to do about it. */
#pragma once

#include "profile/model.h"

#define EXIT_CAUSES(X)                        \
	X(UNKNOWN, "unknown")                 \
	X(INTERRUPT, "interrupt")             \
	X(OVERFLOW, "overflow")               \
	X(ZERO_DIVISION, "zero_division")     \
	X(OPERAND_TYPE, "operand_type")       \
	X(MEGAMORPHIC, "megamorphic")         \
	X(ARGUMENTS, "arguments")             \
	X(ARRAY_LENGTH, "array_length")       \
	X(BLOCK_PARAMETER, "block_parameter") \
	X(FROZEN, "frozen")                   \
	X(SHAPE, "shape")                     \
	X(CONSTANT_CACHE, "constant_cache")   \
	X(RACTOR, "ractor")                   \
	X(REDEFINED, "redefined")             \
	X(INVALIDATED, "invalidated")         \
	X(TRACING, "tracing")                 \
	X(UNSUPPORTED, "unsupported")

#define AS_EXIT_CAUSE(name, word) EXIT_CAUSE_##name,

enum exit_cause {
	EXIT_CAUSES(AS_EXIT_CAUSE) EXIT_CAUSE_COUNT
};

extern const char *const exit_cause_names[EXIT_CAUSE_COUNT];

/* The number of the rule that explains some side exits. Rule 0 has no cause and no advice. */
uint32_t exit_rules__match(const struct profile *profile, const struct counted *exits);
enum exit_cause exit_rules__cause(uint32_t rule);
/* A static string, or NULL. */
const char *exit_rules__advice(uint32_t rule);
