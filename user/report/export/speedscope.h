/*
 * The `speedscope` format: one sampled profile, with a sample for each stack. The samples are
 * written as they are walked, since as a jansson tree they would take many times the memory.
 */
#pragma once

#include "report/options.h"

void speedscope__write(const struct profile *profile, const struct report_options *options,
		       FILE *out);
