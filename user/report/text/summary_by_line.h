/* The `summary-by-line` format: for each group, every line with its own and its total count. */
#pragma once

#include "report/options.h"

void summary_by_line__write(const struct profile *profile, const struct report_options *options,
			    FILE *out);
