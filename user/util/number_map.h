/* A map from 64-bit keys to numbers above 0, at 12 bytes a slot. Entries are never removed. */
#pragma once

#include "util/common.h"

/* A zeroed struct is empty. */
struct number_map {
	struct number_slot *slots;
	size_t count, capacity;
};

/* 0 if the key is not there. */
uint32_t number_map__get(const struct number_map *map, uint64_t key);
/* Has the CPU fetch what a look-up of this key will need. */
void number_map__prefetch(const struct number_map *map, uint64_t key);
void number_map__set(struct number_map *map, uint64_t key, uint32_t value);
struct number_map number_map__copy(const struct number_map *map);
void number_map__free(struct number_map *map);
