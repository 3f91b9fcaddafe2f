/* The ingredients of a run, each process's facts, and the sorting of items into steps. */
#include "trace/features/compiles/replay/facts.h"

#include <stdlib.h>

#include "event/binary_codec.h"
#include "util/escape.h"
#include "util/log.h"

#define MAX_PANTRY_BYTES (256ULL << 20)
#define MAX_INGREDIENT_BYTES (MAX_EVENT_SIZE - 64)

/* A process and its forks share these until one of them learns something. */
struct facts {
	struct number_map numbers;
	size_t users;
};

struct recipes *recipes__new(const struct listeners *listeners, const struct dictionary *dictionary)
{
	struct recipes *recipes = xcalloc(1, sizeof(*recipes));

	recipes->listeners = listeners;
	recipes->dictionary = dictionary;
	return recipes;
}

void recipes__free(struct recipes *recipes)
{
	if (!recipes)
		return;
	ingredients__free(&recipes->ingredients);
	interner__free(&recipes->shared);
	interner__free(&recipes->definitions);
	number_map__free(&recipes->number_of_shared);
	free(recipes->writers);
	free(recipes);
}

struct recipe *recipe__new(struct recipes *recipes, const struct known_binary *binary,
			   const struct recipe *parent)
{
	struct recipe *recipe = xcalloc(1, sizeof(*recipe));

	recipe->all = recipes;
	recipe->binary = binary;
	recipe->facts = parent ? parent->facts : xcalloc(1, sizeof(*recipe->facts));
	recipe->facts->users++;
	return recipe;
}

void recipe__free(struct recipe *recipe)
{
	if (!recipe)
		return;
	if (!--recipe->facts->users) {
		number_map__free(&recipe->facts->numbers);
		free(recipe->facts);
	}
	free(recipe->items.at);
	free(recipe->pending.at);
	free(recipe);
}

static uint64_t key_of(enum fact fact, uint64_t key, uint64_t second)
{
	uint64_t hash = (key + fact) * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ hash >> 32 ^ second) * 0xd6e8feb86659fd93ULL;
	return (hash ^ hash >> 29) << 4 | fact;
}

uint32_t recipe__fact(const struct recipe *recipe, enum fact fact, uint64_t key, uint64_t second)
{
	return number_map__get(&recipe->facts->numbers, key_of(fact, key, second));
}

void recipe__learn(struct recipe *recipe, enum fact fact, uint64_t key, uint64_t second,
		   uint32_t value)
{
	struct facts *shared = recipe->facts;

	if (recipe__fact(recipe, fact, key, second) == value)
		return;
	if (shared->users > 1) {
		shared->users--;
		recipe->facts = xcalloc(1, sizeof(*recipe->facts));
		*recipe->facts = (struct facts){ number_map__copy(&shared->numbers), 1 };
	}
	number_map__set(&recipe->facts->numbers, key_of(fact, key, second), value);
}

/* One that is too large for an event is one that the recording lacks. */
static uint32_t put(struct recipes *all, const char *text)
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

uint32_t recipe__keep(struct recipe *recipe, json_t *object)
{
	__cleanup(cleanup_free) char *text = text_of(object);

	return put(recipe->all, text);
}

uint32_t recipe__share(struct recipe *recipe, json_t *object)
{
	__cleanup(cleanup_free) char *text = text_of(object);
	struct recipes *all = recipe->all;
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

json_t *recipe__name(const struct recipe *recipe, uint64_t id)
{
	return id ? any_text(dictionary__text(recipe->all->dictionary, id)) : json_null();
}

bool recipe__is_named(const struct recipe *recipe, uint64_t id, const char *name)
{
	struct text text = dictionary__text(recipe->all->dictionary, id);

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

/* Takes the definitions and the codes out of a step's items. */
static void sort_out(struct recipe *recipe, struct items *items)
{
	size_t kept = 0;

	for (size_t i = 0; i < items->count; i++)
		if (items->at[i].tag == ITEM_CLASS || items->at[i].tag == ITEM_SHAPE)
			values__define(recipe, &items->at[i]);
		else
			items->at[kept++] = items->at[i];
	items->count = kept;
	kept = 0;
	for (size_t i = 0; i < items->count;)
		if (items->at[i].tag == ITEM_CODE)
			i += bytecode__take(recipe, &items->at[i], items->count - i);
		else
			items->at[kept++] = items->at[i++];
	items->count = kept;
}

static void end_step(struct recipe *recipe)
{
	struct items ended = recipe->items;

	sort_out(recipe, &ended);
	if (ended.at[0].step.kind == STEP_COMPILE) {
		recipe->items = recipe->pending;
		recipe->pending = ended;
	} else {
		steps__add(recipe, &ended);
	}
	recipe->items.count = 0;
}

static bool has_room(struct recipes *all)
{
	if (!all->is_full && all->ingredients.bytes > MAX_PANTRY_BYTES) {
		all->is_full = true;
		log__warning("--for-replay has kept %llu MiB, and keeps no later compilation",
			     MAX_PANTRY_BYTES >> 20);
	}
	return !all->is_full;
}

/* What follows a lost record has no ITEM_STEP before it, and is dropped. */
void recipe__take(struct recipe *recipe, const struct replay_record *record)
{
	for (size_t i = 0; recipe && i < record->count && i < ITEMS_PER_RECORD; i++) {
		const struct replay_item *item = &record->items[i];
		bool is_result = item->tag == ITEM_WRITTEN ||
				 (item->tag == ITEM_MACHINE_CODE && item->use != USE_STUB);
		struct items *items = is_result ? &recipe->pending : &recipe->items;

		if (item->tag == ITEM_STEP)
			items->count = 0;
		if ((item->tag != ITEM_STEP && !items->count) || items->count == MAX_STEP_ITEMS ||
		    !has_room(recipe->all))
			continue;
		ARRAY_PUSH(items->at, items->count, items->capacity, *item);
		if (item->tag == ITEM_END)
			end_step(recipe);
	}
}
