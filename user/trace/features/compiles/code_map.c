#include "trace/features/compiles/code_map.h"

#include <stdlib.h>

struct code_map {
	size_t users;
	struct code_map *inherited;
	size_t inherited_count; /* of its pieces */
	struct code_piece {
		struct address_range code;
		uint32_t compile;
	} * pieces;
	size_t count, capacity;
};

struct code_map *code_map__new(struct code_map *inherited)
{
	struct code_map *map = COPY_OF((struct code_map){ .users = 1, .inherited = inherited });

	if (inherited) {
		inherited->users++;
		map->inherited_count = inherited->count;
	}
	return map;
}

void code_map__release(struct code_map *map)
{
	while (map && --map->users == 0) {
		struct code_map *inherited = map->inherited;

		free(map->pieces);
		free(map);
		map = inherited;
	}
}

void code_map__add(struct code_map *map, struct address_range code, uint32_t compile)
{
	struct code_piece *last = map->count ? &map->pieces[map->count - 1] : NULL;

	if (code.start >= code.end || (last && code.start < last->code.start))
		return;
	if (!compile && last && !last->compile)
		last->code.end = code.end;
	else
		ARRAY_PUSH(map->pieces, map->count, map->capacity,
			   (struct code_piece){ code, compile });
}

uint32_t code_map__find(const struct code_map *map, uint64_t position)
{
	for (size_t count = map->count; map; count = map->inherited_count, map = map->inherited) {
		size_t low = count_up_to_key(map->pieces, count, sizeof(*map->pieces), position);

		if (low)
			return position < map->pieces[low - 1].code.end
				       ? map->pieces[low - 1].compile
				       : 0;
	}
	return 0;
}

void code_map__each(const struct code_map *map, void (*visit)(uint32_t compile, void *context),
		    void *context)
{
	for (size_t count = map->count; map; count = map->inherited_count, map = map->inherited)
		for (size_t i = 0; i < count; i++)
			if (map->pieces[i].compile)
				visit(map->pieces[i].compile, context);
}
