#include "util/interner.h"

#include <uthash.h>

struct interned {
	UT_hash_handle hh;
	uint32_t number;
	char key[];
};

bool interner__find(const struct interner *interner, const void *key, size_t length,
		    uint32_t *number)
{
	struct interned *item;

	HASH_FIND(hh, interner->table, key, length, item);
	if (item)
		*number = item->number;
	return item != NULL;
}

uint32_t interner__add(struct interner *interner, const void *key, size_t length)
{
	struct interned *item;
	uint32_t number;

	if (interner__find(interner, key, length, &number))
		return number;
	item = xcalloc(1, sizeof(*item) + length + 1);
	item->number = (uint32_t)interner->count;
	memcpy(item->key, key, length);
	HASH_ADD_KEYPTR(hh, interner->table, item->key, length, item);
	ARRAY_PUSH(interner->items, interner->count, interner->capacity, item);
	return item->number;
}

uint32_t interner__add_string(struct interner *interner, const char *string)
{
	return interner__add(interner, string, strlen(string));
}

const char *interner__at(const struct interner *interner, uint32_t number)
{
	return interner->items[number]->key;
}

void interner__free(struct interner *interner)
{
	HASH_CLEAR(hh, interner->table);
	for (size_t i = 0; i < interner->count; i++)
		free(interner->items[i]);
	free(interner->items);
	*interner = (struct interner){ 0 };
}
