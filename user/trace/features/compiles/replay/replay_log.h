/*
 * --for-replay: turns the kernel side's items into ingredients. It keeps all of them, and emits
 * those that a compilation which the filter picks depends on.
 */
#pragma once

#include "replay_records.h"
#include "ruby/jit/compile_effects.h"
#include "trace/binaries/catalog.h"
#include "trace/names/dictionary.h"

struct recipes; /* of a run */
struct recipe;	/* of one process. Its functions accept NULL. */

struct recipes *recipes__new(const struct listeners *listeners,
			     const struct dictionary *dictionary);
void recipes__free(struct recipes *recipes);

/* A fork goes on from where `parent`, which may be NULL, is now. */
struct recipe *recipe__new(struct recipes *recipes, const struct known_binary *binary,
			   const struct recipe *parent);
void recipe__free(struct recipe *recipe);

void recipe__take(struct recipe *recipe, const struct replay_record *record);

struct replay_compilation {
	uint32_t process, compile; /* their events; 0 unless the filter picks it */
	const char *method;
	bool is_zjit, has_stats;
	enum compile_trigger trigger;
	int64_t position;
	const struct compile_measures *measures;
};

/* Completes the step whose items came last. */
void recipe__add_compilation(struct recipe *recipe, const struct replay_compilation *compilation);
/* The JIT has thrown all of its code away. */
void recipe__discard_all(struct recipe *recipe);
