/* The `stats` format: each process's JIT counters, as YAML. */
#pragma once

#include "report/options.h"

void stats__write(const struct profile *profile, const struct report_options *options, FILE *out);
