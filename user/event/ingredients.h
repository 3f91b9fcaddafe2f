/* Ingredients by their numbers, and all that one of them needs. */
#pragma once

#include "event/event.h"
#include "util/number_map.h"

struct ingredient {
	uint64_t number;
	uint32_t process;
	bool is_taken;
	char *json;
};

/* A zeroed struct is empty. */
struct ingredients {
	struct ingredient *items;
	size_t count, capacity;
	struct number_map index;
	uint64_t bytes;
};

/* Copies the text. False if the number is there already. */
bool ingredients__put(struct ingredients *ingredients, uint64_t number, uint32_t process,
		      struct text json);
/* It lives until the next is put. NULL if there is none. */
struct ingredient *ingredients__get(const struct ingredients *ingredients, uint64_t number);

struct numbers {
	uint64_t *items;
	size_t count, capacity;
};

/* Adds an ingredient and all that it refers to, as far as they are there and not yet taken. */
void ingredients__take(struct ingredients *ingredients, uint64_t number, struct numbers *taken);
void ingredients__put_back(struct ingredients *ingredients, const struct numbers *taken);
void ingredients__free(struct ingredients *ingredients);

void numbers__sort(struct numbers *numbers);
void numbers__free(struct numbers *numbers);
