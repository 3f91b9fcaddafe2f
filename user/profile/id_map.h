/*
 * Maps a recording's ids to indexes. Honest ids count up from 1 and cost four bytes each; memory
 * follows the number of ids, never their size.
 */
#pragma once

#include "util/interner.h"

/* A zeroed struct is empty. */
struct id_map {
	const char *noun; /* what the ids are of, for a message; may be NULL */
	uint32_t *near;	  /* by id: the index plus one, or 0 */
	size_t near_count, near_capacity;
	size_t defined;
	struct interner far_ids; /* the ids too large for `near` */
	uint32_t *far;
	size_t far_count, far_capacity;
};

bool id_map__find(const struct id_map *map, uint64_t id, uint32_t *index);
/* The id must be new. */
void id_map__add(struct id_map *map, uint64_t id, uint32_t index);
void id_map__free(struct id_map *map);
