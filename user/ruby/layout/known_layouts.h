/*
 * The layout of each known Ruby release, as tools/layouts generates it. Only the fields that follow
 * a type of the C library differ between CPUs, and thread_fields.h finds those in each process.
 */
#pragma once

#include "layout.h"
#include "ruby/version.h"
#include "util/common.h"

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

/* Their series, for messages: "2.5 to 4.0". */
const char *known_layouts__series(void);
