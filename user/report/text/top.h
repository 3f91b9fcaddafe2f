/* What `top` shows, as lines of printable text. It knows no terminal. */
#pragma once

#include "report/text/top_list.h"

enum top_style {
	TOP_PLAIN,
	TOP_TITLE,
	TOP_HEADING,
	TOP_SELECTED,
	TOP_NOTE,
	TOP_WARNING,
	TOP_KEYS,
	TOP_STYLE_COUNT,
};

struct top_frame {
	struct top_line {
		char *text;
		enum top_style style;
	} * items;
	size_t count, capacity;
};

/*
 * Exactly `height` lines, none wider than `width`; it scrolls `state` to keep the selection in
 * sight. A height of 0 gives the whole list, without a selection or keys.
 */
struct top_frame top__frame(struct top_state *state, const struct recent *recent, size_t width,
			    size_t height);
/* It suits __cleanup(). */
void top_frame__free(struct top_frame *frame);
