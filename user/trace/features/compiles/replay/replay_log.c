#include "trace/features/compiles/replay/replay_log.h"

#include <stdlib.h>

#include "event/binary_codec.h"
#include "util/escape.h"

#define MAX_INGREDIENT_BYTES (MAX_EVENT_SIZE - 64)

/* A process and its forks share these until one of them learns something. */
struct process_facts {
	struct number_map numbers;
	size_t users;
};

struct replay_store *replay_store__new(const struct listeners *listeners,
				       const struct dictionary *dictionary)
{
	return COPY_OF((struct replay_store){ .listeners = listeners, .dictionary = dictionary });
}

void replay_store__free(struct replay_store *store)
{
	if (!store)
		return;
	ingredients__free(&store->ingredients);
	interner__free(&store->shared);
	interner__free(&store->definitions);
	number_map__free(&store->number_of_shared);
	free(store->writers);
	free(store);
}

struct replay_log *replay_log__new(struct replay_store *store, const struct ruby_binary *ruby,
				   const struct compile_sites *sites,
				   const struct replay_log *parent)
{
	struct replay_log *log = COPY_OF((struct replay_log){ store, ruby, .sites = sites });

	log->facts = parent ? parent->facts : xcalloc(1, sizeof(*log->facts));
	log->facts->users++;
	return log;
}

void replay_log__free(struct replay_log *log)
{
	if (!log)
		return;
	if (!--log->facts->users) {
		number_map__free(&log->facts->numbers);
		free(log->facts);
	}
	free(log->items.at);
	free(log->pending.at);
	free(log);
}

static uint64_t key_of(enum fact fact, uint64_t key, uint64_t second)
{
	uint64_t hash = (key + fact) * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ hash >> 32 ^ second) * 0xd6e8feb86659fd93ULL;
	return (hash ^ hash >> 29) << 4 | fact;
}

uint32_t replay_log__fact(const struct replay_log *log, enum fact fact, uint64_t key,
			  uint64_t second)
{
	return number_map__get(&log->facts->numbers, key_of(fact, key, second));
}

void replay_log__learn(struct replay_log *log, enum fact fact, uint64_t key, uint64_t second,
		       uint32_t value)
{
	struct process_facts *shared = log->facts;

	if (replay_log__fact(log, fact, key, second) == value)
		return;
	if (shared->users > 1) {
		shared->users--;
		log->facts =
			COPY_OF((struct process_facts){ number_map__copy(&shared->numbers), 1 });
	}
	number_map__set(&log->facts->numbers, key_of(fact, key, second), value);
}

/* One that is too large for an event is one that the recording lacks. */
static uint32_t put(struct replay_store *all, const char *text)
{
	uint32_t number = all->ingredients.count + 1;

	if (strlen(text) > MAX_INGREDIENT_BYTES)
		return 0;
	ingredients__put(&all->ingredients, number, 0, text__of(text));
	return number;
}

static char *text_of(json_t *object)
{
	char *text = json_dumps(object, JSON_COMPACT);

	json_decref(object);
	return text ?: xstrdup("{}");
}

uint32_t replay_log__keep(struct replay_log *log, json_t *object)
{
	__cleanup(cleanup_free) char *text = text_of(object);

	return put(log->all, text);
}

uint32_t replay_log__share(struct replay_log *log, json_t *object)
{
	__cleanup(cleanup_free) char *text = text_of(object);
	struct replay_store *all = log->all;
	uint32_t place = interner__add_string(&all->shared, text);

	if (!number_map__get(&all->number_of_shared, place))
		number_map__set(&all->number_of_shared, place, put(all, text));
	return number_map__get(&all->number_of_shared, place);
}

json_t *any_text(struct text bytes)
{
	__cleanup(buffer__free) struct buffer text = { 0 };

	escape__utf8(&text, bytes.bytes, bytes.length);
	return json_string(buffer__string(&text));
}

json_t *replay_log__name(const struct replay_log *log, uint64_t id)
{
	return id ? any_text(dictionary__text(log->all->dictionary, id)) : json_null();
}

bool replay_log__is_named(const struct replay_log *log, uint64_t id, const char *name)
{
	struct text text = dictionary__text(log->all->dictionary, id);

	return text.length == strlen(name) && memcmp(text.bytes, name, text.length) == 0;
}

json_t *reference(uint32_t number)
{
	return json_pack("{sI}", "id", (json_int_t)number);
}

void set_unless_plain(json_t *object, const char *key, json_t *value)
{
	if (json_is_null(value) || json_is_false(value) ||
	    (json_is_integer(value) && !json_integer_value(value)) ||
	    (json_is_array(value) && !json_array_size(value)))
		json_decref(value);
	else
		json_object_set_new(object, key, value);
}
