/* The limits that a user may change. docs/reference/limits.md says what happens past each. */
#pragma once

#include "bounds.h"
#include "util/common.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* X(name, default, least, most). A ring of 0 is sized by the number of CPUs. */
#define LIMITS(X)                                          \
	X(processes, MAX_PROCESSES, 1, 1 << 20)            \
	X(threads, 65536, 1, 1 << 24)                      \
	X(binaries, MAX_BINARIES - 1, 1, MAX_BINARIES - 1) \
	X(stacks, 2000000, 1, 1 << 28)                     \
	X(frames, 1000000, 1, 1 << 28)                     \
	X(counts, MAX_COUNTS, 1, 1 << 22)                  \
	X(ring, 0, 64 * KIB, GIB)                          \
	X(memory, GIB, MIB, 1024 * GIB)

#define AS_LIMIT_FIELD(name, usual, least, most) uint64_t name;
#define AS_LIMIT_DEFAULT(name, usual, least, most) .name = (usual),

struct limits {
	LIMITS(AS_LIMIT_FIELD)
};

#define DEFAULT_LIMITS                   \
	{                                \
		LIMITS(AS_LIMIT_DEFAULT) \
	}
