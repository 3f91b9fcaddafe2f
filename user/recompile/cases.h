/* The compilations of a recording that can be run again, by process and by method. */
#pragma once

#include "event/ingredients.h"
#include "event/listener.h"
#include "util/names/method_filter.h"

/* X(name, JSON key, words) */
#define RESULT_FIGURES(X)                                     \
	X(BLOCKS, "blocks", "blocks")                         \
	X(BRANCHES, "branches", "branches")                   \
	X(INLINE_BYTES, "inline_bytes", "inline bytes")       \
	X(OUTLINED_BYTES, "outlined_bytes", "outlined bytes") \
	X(EXITS, "exits", "exits")

#define AS_RESULT_FIGURE(name, key, words) RESULT_##name,
enum result_figure {
	RESULT_FIGURES(AS_RESULT_FIGURE) RESULT_FIGURE_COUNT
};

/* What a compilation gave. */
struct result {
	char outcome[16]; /* "compiled", "failed" or "crashed"; empty if it cannot be read */
	bool has[RESULT_FIGURE_COUNT];
	int64_t figures[RESULT_FIGURE_COUNT];
};

struct json_t;
/* False, and empty, unless its outcome and each figure that it has make sense. */
bool result__read(struct result *result, const struct json_t *object);

struct compilation_case {
	uint64_t number;  /* of its ingredient */
	uint64_t compile; /* as `--format compiles` numbers it */
	char trigger[16];
	int64_t position;
	struct result recorded;
};

/* One method or block, in one process. */
struct method_case {
	uint32_t process; /* as events have it */
	char *label, *path;
	int64_t line;
	const char *clause; /* follows the label, for a rescue or an ensure clause */
	bool is_nameless;   /* it could be of any method, so no filter leaves it out */
	bool is_zjit, has_stats;
	size_t *compilations; /* indexes, in the order of time */
	size_t count, capacity;
};

/* A zeroed struct is empty. */
struct cases {
	struct ingredients ingredients;
	struct compilation_case *compilations;
	size_t compilation_count, compilation_capacity;
	struct method_case *methods; /* by process, and then as they were first compiled */
	size_t method_count, method_capacity;
	uint64_t malformed; /* ingredients that cannot be read */
};

/* It fills the ingredients. */
struct listener cases__listener(struct cases *cases);
/* Then this finds the methods, or those that `filter` picks if that is not NULL. */
void cases__gather(struct cases *cases, const struct method_filter *filter);
void cases__free(struct cases *cases);

/* Some methods of one process, which are run together. */
struct batch {
	struct cases *cases;
	const struct method_case *methods;
	size_t count;
};

/* The batch of the process whose first method is at `index`. */
struct batch cases__batch(struct cases *cases, size_t index);
