#include "util/number_map.h"

#include <stdlib.h>

#define FIRST_CAPACITY 256

static size_t slot_of(const struct number_map *map, uint64_t key)
{
	uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	size_t slot = (hash >> 32) & (map->capacity - 1);

	while (map->values[slot] && map->keys[slot] != key)
		slot = (slot + 1) & (map->capacity - 1);
	return slot;
}

uint32_t number_map__get(const struct number_map *map, uint64_t key)
{
	return map->capacity ? map->values[slot_of(map, key)] : 0;
}

static void put(struct number_map *map, uint64_t key, uint32_t value)
{
	size_t slot = slot_of(map, key);

	map->count += !map->values[slot];
	map->keys[slot] = key;
	map->values[slot] = value;
}

static void grow(struct number_map *map)
{
	struct number_map larger = { .capacity =
					     map->capacity ? map->capacity * 2 : FIRST_CAPACITY };

	larger.keys = xcalloc(larger.capacity, sizeof(*larger.keys));
	larger.values = xcalloc(larger.capacity, sizeof(*larger.values));
	for (size_t i = 0; i < map->capacity; i++)
		if (map->values[i])
			put(&larger, map->keys[i], map->values[i]);
	number_map__free(map);
	*map = larger;
}

void number_map__set(struct number_map *map, uint64_t key, uint32_t value)
{
	if (map->count * 4 >= map->capacity * 3)
		grow(map);
	put(map, key, value);
}

void number_map__free(struct number_map *map)
{
	free(map->keys);
	free(map->values);
	*map = (struct number_map){ 0 };
}
