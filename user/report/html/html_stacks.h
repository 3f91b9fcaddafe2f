/*
 * The stacks of the HTML report, as flat arrays of numbers that go straight to the file. A
 * profile's stacks keep their numbers. Those of the application alone follow, and then leaves.
 */
#pragma once

#include "analysis/measure.h"

struct html_stacks;

/* The profile must outlive it. */
struct html_stacks *html_stacks__new(const struct profile *profile);
/* For __cleanup(). */
void cleanup_html_stacks(struct html_stacks **pointer);

/* How the page shows a count. */
struct html_place {
	uint32_t stack, app_stack;
	/* How many frames stand on the application's own, in `app_stack`; -1 if it has none. */
	int above_own;
};

/* A count whose measure has a leaf gets one more frame, for that. */
struct html_place html_stacks__place(struct html_stacks *stacks, enum measure_id id,
				     const struct count *count);

/* An object, with every stack so far. */
void html_stacks__write(struct html_stacks *stacks, FILE *out);
