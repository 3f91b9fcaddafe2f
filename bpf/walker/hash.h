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

/* The id of a string, whose last word is filled up with zeros. `most` is a constant. */
static inline __attribute__((always_inline)) __u64 string_id(__u64 seed, const __u64 *words,
							     __u64 length, __u64 most)
{
	__u64 hash = mix(seed, length);

	for (__u64 i = 0; i < most / 8 && i * 8 < length; i++)
		hash = mix(hash, words[i]);
	return hash | 1;
}

/* From the ids of two strings. */
#define method_key(owner, name) mix(owner, name)
