/* What `top` shows, as lines of printable text, and what its keys do. It knows no terminal. */
#pragma once

#include "analysis/recent_row.h"

enum top_sort {
	TOP_BY_CPU,
	TOP_BY_JIT,
	TOP_BY_GC,
	TOP_BY_EXITS,
	TOP_BY_PID,
	TOP_SORT_COUNT,
};

/* Ends in NULL. */
extern const char *const top_sort_names[TOP_SORT_COUNT + 1];

/* Any other key is its character. */
enum top_key {
	TOP_KEY_UP = 0x100,
	TOP_KEY_DOWN,
	TOP_KEY_LEFT,
	TOP_KEY_RIGHT,
	TOP_KEY_PAGE_UP,
	TOP_KEY_PAGE_DOWN,
	TOP_KEY_HOME,
	TOP_KEY_END,
	TOP_KEY_ENTER,
	TOP_KEY_BACK,
};

/* A zeroed struct is the list by CPU, with its first row selected. */
struct top_state {
	enum top_sort sort;
	bool reversed;
	uint64_t selected; /* a process's id; 0 for whichever is first */
	size_t first;	   /* the row at the top of the list */
	size_t page;	   /* how many rows were last shown */
	bool opened;	   /* the selected process has the screen */
	bool by_total;	   /* of its methods */
	size_t first_method;
	const char *message; /* printable; shown above the keys unless NULL */
};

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

/* Returns false for the key that quits. */
bool top__press(struct top_state *state, const struct recent *recent, int key);

/*
 * Exactly `height` lines, none wider than `width`; it scrolls `state` to keep the selection in
 * sight. A height of 0 gives the whole list, without a selection or keys.
 */
struct top_frame top__frame(struct top_state *state, const struct recent *recent, size_t width,
			    size_t height);
/* It suits __cleanup(). */
void top_frame__free(struct top_frame *frame);
