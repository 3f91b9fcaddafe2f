/* What the two sides of a comparison are, and what makes them hard to compare. */
#pragma once

#include "analysis/diff/comparison.h"

/* The different Rubies and JITs of a side. The caller frees the list. */
struct process_list diff_notes__rubies(const struct comparison *comparison, enum side side);

/* "Old: Ruby 3.4.8 with YJIT, 10.0 s of CPU, 990 samples in 2 processes of ...". Free it. */
char *diff_notes__describe(const struct comparison *comparison, enum side side);

/* The caller frees them. */
struct sentences diff_notes__of(const struct comparison *comparison);
