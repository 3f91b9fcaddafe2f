/* Writes the Ruby script that repeats some methods' compilations: the driver, and then its data. */
#pragma once

#include "recompile/cases.h"

/* For a script that rbloupe runs itself. */
struct script_plan {
	const struct numbers *skipped; /* steps */
	int first_counter;	       /* the descriptors of perf events follow one another */
	size_t counters;
};

/* Without a plan it is for a person to run. Returns how many ingredients it has. */
size_t script__write(FILE *out, const struct batch *batch, const struct script_plan *plan);
