/* The processes of `top` in the order that the user chose, and what its keys do. */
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

struct top_list {
	struct recent_row *rows;
	size_t count;
	size_t selected; /* the first row, if the selected process is gone */
	bool has_selected;
};

struct top_list top_list__of(const struct top_state *state, const struct recent *recent);
/* It suits __cleanup(). */
void top_list__free(struct top_list *list);

/* Returns false for the key that quits. */
bool top_list__press(struct top_state *state, const struct recent *recent, int key);
