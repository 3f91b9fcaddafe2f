/* The formats of a comparison. Each is a pure function of it. */
#pragma once

#include "analysis/diff/comparison.h"
#include "util/text.h"

void diff__write_text(const struct comparison *comparison, FILE *out);
void diff__write_json(const struct comparison *comparison, FILE *out);
/* Both sides must have samples. */
void diff__write_flamegraph(const struct comparison *comparison, FILE *out);

/* The different Rubies and JITs of a side. The caller frees the list. */
struct process_list diff__rubies(const struct comparison *comparison, enum side side);

/* "Old: Ruby 3.4.8 with YJIT, 10.0 s of CPU, 990 samples in 2 processes of ...". Free it. */
char *diff__describe(const struct comparison *comparison, enum side side);

/* What makes the two hard to compare, as sentences. A zeroed struct is empty. */
struct diff_notes {
	char **lines;
	size_t count, capacity;
};

struct diff_notes diff__notes(const struct comparison *comparison);
/* It suits __cleanup(). */
void diff_notes__free(struct diff_notes *notes);
