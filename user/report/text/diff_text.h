/* A comparison as text: the overall figures, and then only what changed. */
#pragma once

#include "analysis/diff/comparison.h"

void diff_text__write(const struct comparison *comparison, FILE *out);
