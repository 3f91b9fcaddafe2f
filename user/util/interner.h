/* Numbers distinct byte strings from 0, in the order in which they are first seen. */
#pragma once

#include "util/number_map.h"

/* A zeroed struct is empty. */
struct interner {
	struct number_map of_hash; /* not uthash, whose chains miss the CPU's cache at each step */
	struct interned **items;
	size_t count, capacity;
	uint64_t secret[2];
};

/* Returns the key's number, which is the old `count` if it is new. The key is copied. */
uint32_t interner__add(struct interner *interner, const void *key, size_t length);
uint32_t interner__add_string(struct interner *interner, const char *string);

bool interner__find(const struct interner *interner, const void *key, size_t length,
		    uint32_t *number);

/* The key, followed by a NUL. It lives as long as the interner. */
const char *interner__at(const struct interner *interner, uint32_t number);

void interner__free(struct interner *interner);
