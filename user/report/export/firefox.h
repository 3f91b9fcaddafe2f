/* The processed format of the Firefox Profiler: a track for each thread, in time order. */
#pragma once

#include "report/options.h"

void firefox__write(const struct profile *profile, const struct report_options *options, FILE *out);
