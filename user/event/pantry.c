#include "event/pantry.h"

#include <stdlib.h>

/* Inside a JSON string these quotes would be escaped. */
#define REFERENCE "\"id\""
#define SPACES " \t\r\n"

bool pantry__put(struct pantry *pantry, uint64_t number, uint32_t process, struct text json)
{
	if (number_map__get(&pantry->index, number))
		return false;
	ARRAY_PUSH(pantry->items, pantry->count, pantry->capacity,
		   (struct ingredient){ number, process, false,
					xstrndup(json.bytes ?: "", json.length) });
	number_map__set(&pantry->index, number, pantry->count);
	pantry->bytes += json.length + sizeof(struct ingredient);
	return true;
}

struct ingredient *pantry__get(const struct pantry *pantry, uint64_t number)
{
	uint32_t place = number_map__get(&pantry->index, number);

	return place ? &pantry->items[place - 1] : NULL;
}

static void take_one(struct pantry *pantry, uint64_t number, struct numbers *taken)
{
	struct ingredient *ingredient = pantry__get(pantry, number);

	if (!ingredient || ingredient->is_taken)
		return;
	ingredient->is_taken = true;
	ARRAY_PUSH(taken->items, taken->count, taken->capacity, number);
}

void pantry__take(struct pantry *pantry, uint64_t number, struct numbers *taken)
{
	size_t next = taken->count;

	for (take_one(pantry, number, taken); next < taken->count; next++) {
		const char *at = pantry__get(pantry, taken->items[next])->json;

		while ((at = strstr(at, REFERENCE))) {
			at += strlen(REFERENCE);
			at += strspn(at, SPACES);
			if (*at == ':')
				take_one(pantry, strtoull(at + 1, NULL, 10), taken);
		}
	}
}

void pantry__put_back(struct pantry *pantry, const struct numbers *taken)
{
	for (size_t i = 0; i < taken->count; i++)
		pantry__get(pantry, taken->items[i])->is_taken = false;
}

void pantry__free(struct pantry *pantry)
{
	for (size_t i = 0; i < pantry->count; i++)
		free(pantry->items[i].json);
	free(pantry->items);
	number_map__free(&pantry->index);
	*pantry = (struct pantry){ 0 };
}

static int by_value(const void *left, const void *right)
{
	uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;

	return (first > second) - (first < second);
}

void numbers__sort(struct numbers *numbers)
{
	if (numbers->count)
		qsort(numbers->items, numbers->count, sizeof(*numbers->items), by_value);
}

void numbers__free(struct numbers *numbers)
{
	free(numbers->items);
	*numbers = (struct numbers){ 0 };
}
