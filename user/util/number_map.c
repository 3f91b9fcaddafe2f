#include "util/number_map.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 16

/* Side by side, a look-up misses the CPU's cache once. */
struct number_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed));

static size_t home_of(const struct number_map *map, uint64_t key)
{
	return ((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32) & (map->capacity - 1);
}

void number_map__prefetch(const struct number_map *map, uint64_t key)
{
	if (map->capacity)
		__builtin_prefetch(&map->slots[home_of(map, key)]);
}

static size_t slot_of(const struct number_map *map, uint64_t key)
{
	size_t slot = home_of(map, key);

	while (map->slots[slot].value && map->slots[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return slot;
}

uint32_t number_map__get(const struct number_map *map, uint64_t key)
{
	return map->capacity ? map->slots[slot_of(map, key)].value : 0;
}

static void put(struct number_map *map, uint64_t key, uint32_t value)
{
	size_t slot = slot_of(map, key);

	map->count += !map->slots[slot].value;
	map->slots[slot].key = key;
	map->slots[slot].value = value;
}

static void grow(struct number_map *map)
{
	struct number_map larger = { .capacity =
					     map->capacity ? map->capacity * 2 : FIRST_CAPACITY };

	larger.slots = xcalloc(larger.capacity, sizeof(*larger.slots));
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value)
			put(&larger, map->slots[i].key, map->slots[i].value);
	number_map__free(map);
	*map = larger;
}

void number_map__set(struct number_map *map, uint64_t key, uint32_t value)
{
	if (map->count * 4 >= map->capacity * 3)
		grow(map);
	put(map, key, value);
}

struct number_map number_map__copy(const struct number_map *map)
{
	struct number_map copy = *map;

	if (map->capacity)
		copy.slots = memcpy(xcalloc(map->capacity, sizeof(*map->slots)), map->slots,
				    map->capacity * sizeof(*map->slots));
	return copy;
}

void number_map__free(struct number_map *map)
{
	free(map->slots);
	*map = (struct number_map){ 0 };
}
