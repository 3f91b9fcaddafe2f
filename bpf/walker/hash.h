/* The hash behind every id and every cache key. */
#pragma once

#include <linux/types.h>

/*
 * `hash` must be the seed, or have come from here. The two are joined by XOR, so a process's number
 * that was merely added to `hash` would cancel against a neighbouring address in `value`.
 */
static inline __attribute__((always_inline)) __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93ULL;
	return hash ^ (hash >> 29);
}
