#include "profile/id_map.h"

#include <stdlib.h>

/* How many ids a damaged block may skip at no extra cost. */
#define NEAR_SLACK 65536

uint32_t *slots__at(struct slots *slots, const void *key, size_t size, size_t next)
{
	uint32_t number = interner__add(&slots->keys, key, size);

	if (number == slots->count)
		ARRAY_PUSH(slots->indexes, slots->count, slots->capacity, (uint32_t)next);
	return &slots->indexes[number];
}

void slots__free(struct slots *slots)
{
	interner__free(&slots->keys);
	free(slots->indexes);
	*slots = (struct slots){ 0 };
}

bool id_map__find(const struct id_map *map, uint64_t id, uint32_t *index)
{
	uint32_t number;

	if (id < map->near_count && map->near[id]) {
		*index = map->near[id] - 1;
		return true;
	}
	if (!interner__find(&map->far.keys, &id, sizeof(id), &number))
		return false;
	*index = map->far.indexes[number];
	return true;
}

uint32_t id_map__get(const struct id_map *map, uint64_t id, uint32_t otherwise)
{
	id_map__find(map, id, &otherwise);
	return otherwise;
}

void id_map__add(struct id_map *map, uint64_t id, uint32_t index)
{
	if (id > 4 * map->defined++ + NEAR_SLACK) {
		slots__at(&map->far, &id, sizeof(id), index);
		return;
	}
	while (map->near_count <= id)
		ARRAY_PUSH(map->near, map->near_count, map->near_capacity, 0);
	map->near[id] = index + 1;
}

void id_map__free(struct id_map *map)
{
	free(map->near);
	slots__free(&map->far);
}
