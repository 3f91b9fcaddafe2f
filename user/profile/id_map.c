#include "profile/id_map.h"

#include <stdlib.h>

/* How many ids a damaged block may skip at no extra cost. */
#define NEAR_SLACK 65536

bool id_map__find(const struct id_map *map, uint64_t id, uint32_t *index)
{
	uint32_t number;

	if (id < map->near_count && map->near[id]) {
		*index = map->near[id] - 1;
		return true;
	}
	if (!interner__find(&map->far_ids, &id, sizeof(id), &number))
		return false;
	*index = map->far[number];
	return true;
}

void id_map__add(struct id_map *map, uint64_t id, uint32_t index)
{
	if (id > 4 * map->defined++ + NEAR_SLACK) {
		interner__add(&map->far_ids, &id, sizeof(id));
		ARRAY_PUSH(map->far, map->far_count, map->far_capacity, index);
		return;
	}
	while (map->near_count <= id)
		ARRAY_PUSH(map->near, map->near_count, map->near_capacity, 0);
	map->near[id] = index + 1;
}

void id_map__free(struct id_map *map)
{
	free(map->near);
	free(map->far);
	interner__free(&map->far_ids);
}
