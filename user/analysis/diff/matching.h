/* Which methods of two recordings are the same, across moved lines, releases and versions. */
#pragma once

#include "profile/model.h"

enum side {
	OLD,
	NEW,
	SIDE_COUNT,
};

#define FOR_EACH_SIDE(side) for (enum side side = OLD; (side) < SIDE_COUNT; (side)++)

struct matching {
	const struct profile *profiles[SIDE_COUNT];
	uint32_t *of_frame[SIDE_COUNT]; /* each frame's method */
	struct matched_method {
		/* The first of its frames in its file; NULL on a side that lacks it. */
		const struct frame *frames[SIDE_COUNT];
	} * methods;
	size_t count;
};

/* It borrows the profiles. */
struct matching matching__of(const struct profile *before, const struct profile *after);
void matching__free(struct matching *matching);

/* The side whose names stand for a method: the new one, if it has it. */
static inline enum side matching__naming_side(const struct matching *matching, uint32_t method)
{
	return matching->methods[method].frames[NEW] ? NEW : OLD;
}

/* As names__method, on that side. */
char *matching__name(const struct matching *matching, uint32_t method);

/* The path with a star for each part that names a release or a version. The caller frees it. */
char *matching__stable_path(const char *path);
