/*
 * A comparison as a flamegraph. Both sides' stacks are merged by method into one made-up profile,
 * in which a stack weighs the mean of its two shares, so that what is gone still shows.
 */
#pragma once

#include "analysis/diff/comparison.h"

/* Both sides must have samples. */
void diff_flamegraph__write(const struct comparison *comparison, FILE *out);
