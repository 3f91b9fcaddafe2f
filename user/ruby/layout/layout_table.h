/* The rows behind layout_table__find(), for the generator and for tests. */
#pragma once

#include "ruby/layout/layout_dwarf.h"

enum layout_origin {
	LAYOUT_FROM_SOURCE, /* generated from the DWARF of the release's compiled source */
	LAYOUT_MEASURED,    /* entered after measuring a binary that has no DWARF */
};

struct layout_release {
	struct ruby_version version;
	enum layout_origin origin;
	struct ruby_layout layout;
};

/* Every known release, oldest first. */
const struct layout_release *known_layouts__list(size_t *count);

static inline bool ruby_version__same_series(struct ruby_version a, struct ruby_version b)
{
	return a.major == b.major && a.minor == b.minor;
}
