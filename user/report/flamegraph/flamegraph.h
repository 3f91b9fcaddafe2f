/* The `flamegraph` format: one SVG, root at the top. main.js adds zoom and search to it. */
#pragma once

#include "profile/call_tree.h"
#include "report/options.h"
#include "util/buffer.h"

struct flamegraph_colour {
	const char *class, *name;
};

/* Indexed by share. */
extern const struct flamegraph_colour flamegraph_colours[SHARE_COUNT];

/* For a report that has colours and words of its own. */
struct flamegraph_paint {
	const char *title;
	const char *subtitles[4];		/* ends in NULL */
	const struct flamegraph_colour *legend; /* ends in { 0 } */
	char *const *caveats;
	size_t caveat_count;
	/*
	 * Returns a box's class, and adds printable lines to its tooltip. A box comes after that of
	 * its caller, and before that of its caller's next sibling. The root has no frame.
	 */
	const char *(*box)(void *context, uint32_t depth, const struct frame *frame,
			   struct buffer *tooltip);
	void *context;
};

/* Draws the CPU samples. */
void flamegraph__write_painted(const struct profile *profile, const struct flamegraph_paint *paint,
			       FILE *out);

void flamegraph__write(const struct profile *profile, const struct report_options *options,
		       FILE *out);
