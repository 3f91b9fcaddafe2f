#include "serve/push/wire/profile_types.h"

/* clang-format off */
#define TIME(name) { name, "nanoseconds" }
#define COUNT(name) { name, "count" }
#define BYTES(name) { name, "bytes" }

const struct profile_type profile_types[PROFILE_TYPE_COUNT] = {
	{ "process_cpu", TIME("cpu"), TIME("cpu"), MEASURE_CPU, false },
	{ "wall", TIME("wall"), TIME("wall"), MEASURE_WALL, false },
	{ "memory", COUNT("alloc_objects"), BYTES("space"), MEASURE_ALLOCATIONS, false },
	{ "memory", BYTES("alloc_space"), BYTES("space"), MEASURE_ALLOCATED_BYTES, false },
	{ "exits", COUNT("exits"), COUNT("exits"), MEASURE_SIDE_EXITS, false },
	{ "exits", COUNT("exits_at_least"), COUNT("exits"), MEASURE_SIDE_EXITS, true },
};
/* clang-format on */
