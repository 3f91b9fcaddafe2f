#include "util/interner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

struct interned {
	size_t length;
	char key[];
};

static uint64_t fold(uint64_t left, uint64_t right)
{
	__uint128_t product = (__uint128_t)left * right;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Keys come from processes and recordings, which must not be able to aim at one hash. */
static uint64_t hash_of(const uint64_t *secret, const char *key, size_t length)
{
	uint64_t hash = secret[0] + length, word;

	for (size_t at = 0; at < length; at += sizeof(word)) {
		word = 0;
		if (length - at >= sizeof(word))
			memcpy(&word, key + at, sizeof(word));
		else
			memcpy(&word, key + at, length - at);
		hash = fold(hash ^ word, secret[1] | 1ULL << 63 | 1);
	}
	return hash;
}

/* Gives the key's number plus one, or 0 and the hash under which it belongs. */
static uint32_t search(const struct interner *interner, const void *key, size_t length,
		       uint64_t *hash)
{
	uint32_t found;

	for (*hash = hash_of(interner->secret, key, length);
	     (found = number_map__get(&interner->of_hash, *hash)); ++*hash) {
		const struct interned *item = interner->items[found - 1];

		if (item->length == length && (!length || memcmp(item->key, key, length) == 0))
			break;
	}
	return found;
}

bool interner__find(const struct interner *interner, const void *key, size_t length,
		    uint32_t *number)
{
	uint64_t hash;
	uint32_t found = interner->count ? search(interner, key, length, &hash) : 0;

	if (found)
		*number = found - 1;
	return found;
}

uint32_t interner__add(struct interner *interner, const void *key, size_t length)
{
	struct interned *item;
	uint32_t found;
	uint64_t hash;

	if (!interner->count)
		/* NOLINTNEXTLINE(*-int-to-ptr) */
		memcpy(interner->secret, (void *)getauxval(AT_RANDOM), sizeof(interner->secret));
	found = search(interner, key, length, &hash);
	if (found)
		return found - 1;
	item = xcalloc(1, sizeof(*item) + length + 1);
	item->length = length;
	if (length)
		memcpy(item->key, key, length);
	ARRAY_PUSH(interner->items, interner->count, interner->capacity, item);
	number_map__set(&interner->of_hash, hash, interner->count);
	return interner->count - 1;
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
	number_map__free(&interner->of_hash);
	for (size_t i = 0; i < interner->count; i++)
		free(interner->items[i]);
	free(interner->items);
	*interner = (struct interner){ 0 };
}
