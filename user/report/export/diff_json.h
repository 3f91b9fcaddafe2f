/* A comparison as JSON: every pair, with its verdict. */
#pragma once

#include "analysis/diff/comparison.h"

void diff_json__write(const struct comparison *comparison, FILE *out);
