/*
 * --for-replay: the log of all that a process's JIT has read, as a series of steps. Each step, and
 * each class, value and method that it refers to, is an ingredient: a piece of JSON. All are kept,
 * and those that a wanted compilation depends on are emitted.
 */
#pragma once

#include <jansson.h>

#include "event/ingredients.h"
#include "ruby/jit/compile_sites.h"
#include "trace/names/dictionary.h"
#include "util/interner.h"

/* Where a compilation's inline code starts, and which wrote before it. */
struct code_writer {
	uint32_t step, start, previous;
};

/* What the logs of a run share. */
struct replay_store {
	const struct listeners *listeners;
	const struct dictionary *dictionary;
	struct ingredients ingredients;
	struct interner shared; /* the texts of ingredients that have no identity */
	struct number_map number_of_shared;
	struct interner definitions; /* the kernel side's items of classes and shapes */
	struct code_writer *writers;
	size_t writer_count, writer_capacity;
	uint32_t method_entries;
	bool is_full;
};

struct step_items {
	struct replay_item *at;
	size_t count, capacity;
};

struct replay_log {
	struct replay_store *all;
	const struct ruby_binary *ruby;
	const struct compile_sites *sites;
	struct process_facts *facts;
	struct step_items items;   /* of the step that is arriving */
	struct step_items pending; /* of the compilation that is under way */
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

struct replay_store *replay_store__new(const struct listeners *listeners,
				       const struct dictionary *dictionary);
void replay_store__free(struct replay_store *store);

/* A fork goes on from where `parent`, which may be NULL, is now. */
struct replay_log *replay_log__new(struct replay_store *store, const struct ruby_binary *ruby,
				   const struct compile_sites *sites,
				   const struct replay_log *parent);
void replay_log__free(struct replay_log *log);

/* An unknown fact is 0. */
uint32_t replay_log__fact(const struct replay_log *log, enum fact fact, uint64_t key,
			  uint64_t second);
void replay_log__learn(struct replay_log *log, enum fact fact, uint64_t key, uint64_t second,
		       uint32_t value);
/* These take the object, and give its number. A shared one is the same as any equal to it. */
uint32_t replay_log__keep(struct replay_log *log, json_t *object);
uint32_t replay_log__share(struct replay_log *log, json_t *object);
/* The JSON of a text in any encoding, of a string's id, and of a reference. */
json_t *any_text(struct text bytes);
json_t *replay_log__name(const struct replay_log *log, uint64_t id);
bool replay_log__is_named(const struct replay_log *log, uint64_t id, const char *name);
json_t *reference(uint32_t number);
/* Sets a member unless it is null, false, 0 or empty. */
void set_unless_plain(json_t *object, const char *key, json_t *value);
