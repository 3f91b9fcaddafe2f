/* The `exits` format: how well the JIT does for each process, and where code leaves it. */
#pragma once

#include "report/options.h"

void exits__write(const struct profile *profile, const struct report_options *options, FILE *out);
