#include "serve/push/wire/series_limit.h"

#include <stdlib.h>
#include <string.h>

static void use(struct series_limit *limit, const char *key, uint64_t at_ns)
{
	uint32_t number = interner__add_string(&limit->keys, key);

	limit->used_ns = xgrow(limit->used_ns, &limit->capacity, number, sizeof(*limit->used_ns));
	limit->used_ns[number] = at_ns;
}

void series_limit__advance(struct series_limit *limit, uint64_t now_ns)
{
	__cleanup(series_limit__free) struct series_limit before = *limit;

	*limit = (struct series_limit){ .most = before.most, .now_ns = now_ns };
	for (uint32_t i = 0; i < before.keys.count; i++)
		if (now_ns - before.used_ns[i] <= SERIES_ACTIVE_NS)
			use(limit, interner__at(&before.keys, i), before.used_ns[i]);
}

bool series_limit__admit(struct series_limit *limit, const char *key, size_t spare)
{
	uint32_t number;

	if (!interner__find(&limit->keys, key, strlen(key), &number) &&
	    limit->keys.count + spare >= limit->most)
		return false;
	use(limit, key, limit->now_ns);
	return true;
}

void series_limit__free(struct series_limit *limit)
{
	interner__free(&limit->keys);
	free(limit->used_ns);
}
