/*
 * The `callgrind` format: a call graph with a cost on each line and each call.
 *
 * Readers take a function's inclusive cost from the calls into it, or from its own cost and the
 * calls out of it. Both are right only if no stack holds a function twice, and none is a root in
 * one stack and called in another. So, as in Valgrind, a function that is already on the stack is
 * another one, `name'2`, then `name'3`; and every stack has a root.
 */
#pragma once

#include "report/options.h"

void callgrind__write(const struct profile *profile, const struct report_options *options,
		      FILE *out);
