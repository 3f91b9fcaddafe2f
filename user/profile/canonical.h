/*
 * A profile's canonical result: named sections of short lines, which depend on no id and on no
 * report. `record` stores it as events, and `replay --compare` computes it again.
 */
#pragma once

#include "profile/profile.h"

/* Enough for about 50,000 processes. Empty lines compress well, and would otherwise be a bomb. */
#define MAX_RESULT_COST ((uint64_t)96 * 1024 * 1024)

struct canonical_line {
	char *key;
	char *value; /* NULL while it is a sum */
	uint64_t amount, digest;
};

struct canonical_section {
	char *name;
	struct canonical_line *lines;
	size_t count, capacity;
};

/* A zeroed struct has no sections. */
struct canonical {
	struct canonical_section *sections;
	size_t count, capacity;
	uint64_t cost; /* in memory, of a stored one; past MAX_RESULT_COST the rest was dropped */
};

struct canonical canonical__of(const struct profile *profile);
/* It suits __cleanup(). */
void canonical__free(struct canonical *result);

void canonical__emit(const struct canonical *result, const struct listeners *listeners);
/* Gathers a stored result from its events. */
struct listener canonical__listener(struct canonical *stored);

/* Its texts belong to the two results. */
struct canonical_comparison {
	size_t compared;    /* sections that both have */
	size_t skipped;	    /* stored sections that this release does not know */
	size_t differences; /* lines; the rest is about the first */
	const char *section, *key;
	const char *recorded, *replayed; /* NULL where there is no line with that key */
	bool same_amount;		 /* they are sums, and only their digests differ */
};

/* Compares the sections that were stored, whose lines it sorts. */
struct canonical_comparison canonical__compare(struct canonical *stored,
					       const struct canonical *replayed);
