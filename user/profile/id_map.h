/*
 * Maps a recording's ids to indexes. Honest ids count up from 1 and cost four bytes each; memory
 * follows the number of ids, never their size.
 */
#pragma once

#include "util/interner.h"

/* Finds the index of an entry in some array by its key. A zeroed struct is empty. */
struct slots {
	struct interner keys;
	uint32_t *indexes;
	size_t count, capacity;
};

/* The index that a key has, where a new key gets `next`. It lives until the next call. */
uint32_t *slots__at(struct slots *slots, const void *key, size_t size, size_t next);
void slots__free(struct slots *slots);

/* A zeroed struct is empty. */
struct id_map {
	const char *noun; /* what the ids are of, for a message; may be NULL */
	uint32_t *near;	  /* by id: the index plus one, or 0 */
	size_t near_count, near_capacity;
	size_t defined;
	struct slots far; /* the ids too large for `near` */
};

bool id_map__find(const struct id_map *map, uint64_t id, uint32_t *index);
uint32_t id_map__get(const struct id_map *map, uint64_t id, uint32_t otherwise);
/* The id must be new. */
void id_map__add(struct id_map *map, uint64_t id, uint32_t index);
void id_map__free(struct id_map *map);
