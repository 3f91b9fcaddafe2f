/* What the files of this folder share. */
#pragma once

#include <jansson.h>

#include "event/ingredients.h"
#include "trace/features/compiles/replay/replay_log.h"
#include "util/interner.h"

/* Where a compilation's inline code starts, and which wrote before it. */
struct writer {
	uint32_t step, start, previous;
};

struct recipes {
	const struct listeners *listeners;
	const struct dictionary *dictionary;
	struct ingredients ingredients;
	struct interner shared; /* the texts of ingredients that have no identity */
	struct number_map number_of_shared;
	struct interner definitions; /* the kernel side's items of classes and shapes */
	struct writer *writers;
	size_t writer_count, writer_capacity;
	uint32_t method_entries;
	bool is_full;
};

struct items {
	struct replay_item *at;
	size_t count, capacity;
};

struct recipe {
	struct recipes *all;
	const struct known_binary *binary;
	struct facts *facts;
	struct items items;   /* of the step that is arriving */
	struct items pending; /* of the compilation that is under way */
};

/* All that is known of a process is numbers under these, and one or two keys. */
enum fact {
	FACT_CLASS_ITEM, /* by address: a definition, from 1 */
	FACT_SHAPE_ITEM, /* by index: likewise */
	FACT_CLASS,	 /* by address and what it is made of: an ingredient */
	FACT_CLASS_MET,	 /* by address: the latest of those */
	FACT_CODE,	 /* by key: an ingredient */
	FACT_CASE_KEY,	 /* by code and value */
	FACT_CONSTANT_NAME,
	FACT_METHOD_ENTRY, /* by holder and name */
	FACT_ESCAPED,	   /* by code */
	FACT_LAST_STEP,	   /* by code; under 0, of those that concern all code */
	FACT_WRITER,	   /* by part of the inline code: the last, from 1 */
	FACT_SINGLETON,	   /* by class: how many had been written by then, plus one */
};

/* state.c. An unknown fact is 0. */
uint32_t recipe__fact(const struct recipe *recipe, enum fact fact, uint64_t key, uint64_t second);
void recipe__learn(struct recipe *recipe, enum fact fact, uint64_t key, uint64_t second,
		   uint32_t value);
/* These take the object, and give its number. A shared one is the same as any equal to it. */
uint32_t recipe__keep(struct recipe *recipe, json_t *object);
uint32_t recipe__share(struct recipe *recipe, json_t *object);
/* The JSON of a text in any encoding, of a string's id, and of a reference. */
json_t *any_text(struct text bytes);
json_t *recipe__name(const struct recipe *recipe, uint64_t id);
bool recipe__is_named(const struct recipe *recipe, uint64_t id, const char *name);
json_t *reference(uint32_t number);
/* Sets a member unless it is null, false, 0 or empty. */
void set_unless_plain(json_t *object, const char *key, json_t *value);

/* values.c. What has not been read is a reference to 0. */
enum value_detail {
	KEEP_NUMBER = 1 << 0,
	KEEP_SMALL_NUMBER = 1 << 1,
	KEEP_NAME = 1 << 2,
	KEEP_LENGTH = 1 << 3,
	KEEP_HEAP_FLAG = 1 << 4,
};

void values__define(struct recipe *recipe, const struct replay_item *item);
uint32_t values__class(struct recipe *recipe, uint64_t address);
json_t *values__value(struct recipe *recipe, const struct replay_item *item, unsigned int details);
json_t *values__method(struct recipe *recipe, const struct replay_item *item);
/* The key of the code that a call of a method runs, or 0. */
uint64_t values__code_of(const struct item_method *method);

/* bytecode.c: takes the items from an ITEM_CODE on, and gives how many belong to it. */
size_t bytecode__take(struct recipe *recipe, const struct replay_item *items, size_t count);

/* sights.c: what the JIT saw at a step, as a shared ingredient; 0 if it saw nothing. */
uint32_t sights__of(struct recipe *recipe, const struct items *items);

/* steps.c */
void steps__add_constant(struct recipe *recipe, uint64_t code, int64_t position,
			 const struct replay_item *value);
void steps__add_escape(struct recipe *recipe, uint64_t code);
/* Of any step but a compilation. */
void steps__add(struct recipe *recipe, const struct items *items);
