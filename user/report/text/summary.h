/* The `summary` format: a recording on one screen or two. */
#pragma once

#include "report/options.h"

void summary__write(const struct profile *profile, const struct report_options *options, FILE *out);
