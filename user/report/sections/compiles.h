/* The compilations of --compiles: the `compiles` format, and their part of the others. */
#pragma once

#include <jansson.h>

#include "analysis/jit/compiles.h"
#include "report/options.h"

extern const char *const compile_trigger_names[COMPILE_TRIGGER_COUNT];
extern const char *const compile_outcome_names[COMPILE_OUTCOME_COUNT];

const char *compiles__invalidation_name(const struct compile *compile);

/* "12 compilations of 3 methods took 4.1 ms", or why there are none. */
char *compiles__sentence(const struct profile *profile, const struct process *process);

/* Each of a process's compilations, in time order. */
void compiles__write_each(const struct profile *profile, const struct process *process, FILE *out);

/* Adds `compiles`, and `compiles_reason` if that is null. */
void compiles__add_json(json_t *object, const struct profile *profile,
			const struct process *process);
/* The instructions that compilations refer to by number. */
json_t *compiles__listings_json(const struct profile *profile);

void compiles__write(const struct profile *profile, const struct report_options *options,
		     FILE *out);
