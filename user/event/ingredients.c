#include "event/ingredients.h"

#include <stdlib.h>

/* Inside a JSON string these quotes would be escaped. */
#define REFERENCE "\"id\""
#define SPACES " \t\r\n"

bool ingredients__put(struct ingredients *ingredients, uint64_t number, uint32_t process,
		      struct text json)
{
	if (number_map__get(&ingredients->index, number))
		return false;
	ARRAY_PUSH(ingredients->items, ingredients->count, ingredients->capacity,
		   (struct ingredient){ number, process, false, text__copy(json) });
	number_map__set(&ingredients->index, number, ingredients->count);
	ingredients->bytes += json.length + sizeof(struct ingredient);
	return true;
}

struct ingredient *ingredients__get(const struct ingredients *ingredients, uint64_t number)
{
	uint32_t place = number_map__get(&ingredients->index, number);

	return place ? &ingredients->items[place - 1] : NULL;
}

static void take_one(struct ingredients *ingredients, uint64_t number, struct numbers *taken)
{
	struct ingredient *ingredient = ingredients__get(ingredients, number);

	if (!ingredient || ingredient->is_taken)
		return;
	ingredient->is_taken = true;
	ARRAY_PUSH(taken->items, taken->count, taken->capacity, number);
}

void ingredients__take(struct ingredients *ingredients, uint64_t number, struct numbers *taken)
{
	size_t next = taken->count;

	for (take_one(ingredients, number, taken); next < taken->count; next++) {
		const char *at = ingredients__get(ingredients, taken->items[next])->json;

		while ((at = strstr(at, REFERENCE))) {
			at += strlen(REFERENCE);
			at += strspn(at, SPACES);
			if (*at == ':')
				take_one(ingredients, strtoull(at + 1, NULL, 10), taken);
		}
	}
}

void ingredients__put_back(struct ingredients *ingredients, const struct numbers *taken)
{
	for (size_t i = 0; i < taken->count; i++)
		ingredients__get(ingredients, taken->items[i])->is_taken = false;
}

void ingredients__free(struct ingredients *ingredients)
{
	for (size_t i = 0; i < ingredients->count; i++)
		free(ingredients->items[i].json);
	free(ingredients->items);
	number_map__free(&ingredients->index);
	*ingredients = (struct ingredients){ 0 };
}

void numbers__sort(struct numbers *numbers)
{
	SORT(numbers->items, numbers->count, by_leading_key);
}

void numbers__free(struct numbers *numbers)
{
	free(numbers->items);
	*numbers = (struct numbers){ 0 };
}
