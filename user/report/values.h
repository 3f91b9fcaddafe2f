/* The parts that `json`, `stats` and `ps --json` share. Each returns a new reference. */
#pragma once

#include <jansson.h>

#include "analysis/figure.h"
#include "analysis/jit/jit_stats.h"

/* Sets a key, and takes the value. */
#define PUT(object, key, value) json_object_set_new((object), (key), (value))

json_t *values__count(uint64_t count);
json_t *values__counts(const uint64_t *counts, const char *const *keys, size_t count); /* by key */
/* Rounded; null if it is negative, which stands for unknown. */
json_t *values__real(long double value, int decimals);
json_t *values__seconds(uint64_t ns);
/* [low, high] at 95%, or null if it has none. */
json_t *values__interval(struct figure figure, int decimals);
/* null if it is NULL or empty. */
json_t *values__text(const char *text);
json_t *values__name(const struct profile *profile, uint64_t name);
/* null unless it is known. */
json_t *values__integer_if(bool is_known, int64_t value);

/* Sets the key to null, and KEY_reason. */
void values__put_unknown(json_t *object, const char *key, const char *reason);
/* Sets `method`, `path` and `line`. The first two are names. */
void values__put_line(json_t *object, const struct profile *profile, uint64_t label, uint64_t path,
		      int64_t line);
/* The texts of at most `limit` of a stack's innermost frames. `stack` becomes the rest. */
json_t *values__backtrace(const struct profile *profile, uint32_t *stack, size_t limit);

/* An object with the keys from `format_version` to `complete`. */
json_t *values__recording(const struct profile *profile);
/* An object with the keys from `pid` to `container`. */
json_t *values__process(const struct profile *profile, const struct process *process);

json_t *values__change(const struct jit_counter *counter);
/* Adds the derived figures to `values`, and returns an object that says why any is null. */
json_t *values__add_derived(json_t *values, const struct profile *profile,
			    const struct jit_stats *stats);

/* Prints JSON that is safe on a terminal, and releases it. */
void values__print(json_t *value, FILE *out);

/* An array too large to hold whole. `item` returns a new reference. */
struct lazy_array {
	const char *key;
	size_t count;
	json_t *(*item)(void *context, size_t index);
	void *context;
};

/* The same for an object whose keys need no escapes, with the array in place of that key's value.
 */
void values__print_lazily(json_t *object, const struct lazy_array *array, FILE *out);
