/*
 * The `pprof` format: a gzipped protocol buffer with a labelled sample for each count. Messages
 * that follow each other merge, so the profile is written in small parts and never held whole.
 */
#pragma once

#include "report/options.h"

void pprof__write(const struct profile *profile, const struct report_options *options, FILE *out);
