/* The `collapsed` format: a line for each stack, root first, with its count. */
#pragma once

#include "report/options.h"

void collapsed__write(const struct profile *profile, const struct report_options *options,
		      FILE *out);
