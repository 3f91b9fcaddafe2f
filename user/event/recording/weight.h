/*
 * Bounds what a recording may define for its size. Events compress to almost nothing, yet each may
 * cost a reader about 200 bytes of memory for every unit of its weight.
 */
#pragma once

#include "event/event.h"

#define FREE_WEIGHT 262144
#define WEIGHT_PER_BYTE 2

static inline uint64_t weight__of(enum event_kind kind)
{
	return kind == EVENT_process ? 32 : kind == EVENT_compile ? 8 : 1;
}

/* The size of the smallest file that may hold events of this weight. */
static inline uint64_t weight__least_size(uint64_t weight)
{
	return weight > FREE_WEIGHT ? (weight - FREE_WEIGHT + WEIGHT_PER_BYTE - 1) / WEIGHT_PER_BYTE
				    : 0;
}
