/* Bounds the series that a receiver counts as active, which are those sent to it lately. */
#pragma once

#include "util/interner.h"

/* Pyroscope forgets a series after ten minutes, and looks for such series once a minute. */
#define SERIES_ACTIVE_NS (11 * 60 * NS_PER_S)

/* Set `most`, and zero the rest. */
struct series_limit {
	size_t most;
	struct interner keys;
	uint64_t *used_ns; /* of each key */
	size_t capacity;
	uint64_t now_ns;
};

/* Sets the time, and forgets the series that are no longer active. */
void series_limit__advance(struct series_limit *limit, uint64_t now_ns);
/* Whether it is active already, or can be while `spare` places stay free for others. */
bool series_limit__admit(struct series_limit *limit, const char *key, size_t spare);
/* It suits __cleanup(). */
void series_limit__free(struct series_limit *limit);
