/* What the formats for other tools share: a frame in its parts, and what to say of the counts. */
#pragma once

#include "report/stacks.h"

/* The texts are printable. Whatever is not known, or does not apply, is empty or 0. */
struct export_frame {
	char *name, *path;
	int32_t line, first_line;
};

struct export_frame export_frame__of(const struct profile *profile, struct stack_label label);
/* It suits __cleanup(). */
void export_frame__free(struct export_frame *frame);

/* The texts are printable. */
struct export_notes {
	char *subject; /* "Side exits (lower bounds, incomplete recording)" */
	char *title;   /* the subject, and what it is of: the target, host, length and date */
	struct sentences remarks; /* how it was counted, and what was lost */
};

struct export_notes export_notes__of(const struct profile *profile, enum measure_id source);
/* It suits __cleanup(). */
void export_notes__free(struct export_notes *notes);
