/* A listener that runs each kept failure again, as soon as it has all of its parts. */
#pragma once

#include "diagnose/evidence.h"

enum reproduction_verdict {
	REPRODUCTION_SAME,
	REPRODUCTION_DIFFERENT,
	REPRODUCTION_IMPOSSIBLE,
};

struct reproduction {
	enum reproduction_verdict verdict;
	enum failure_kind kind; /* FAILURE_KIND_COUNT for one of a later release */
	char *binary;
	struct error recorded;
	struct error outcome; /* or why there is none */
};

/* A zeroed struct is ready for a recording. */
struct reproductions {
	struct reproduction *items;
	size_t count, capacity;
	uint64_t skipped; /* failures past the number that one recording can have */

	struct evidence *current; /* of the last item, while it lacks parts */
	uint64_t parts_left;
	size_t files;
};

struct listener reproductions__listener(struct reproductions *reproductions);
void reproductions__free(struct reproductions *reproductions);
