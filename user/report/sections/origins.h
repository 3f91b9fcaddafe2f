/* Time by gem and by entry point, for the summary and the JSON. */
#pragma once

#include <jansson.h>

#include "analysis/origins.h"

/* `measure` ends the headings: " by side exits". */
void origins__write_gems(const struct origins *origins, const struct stack_weights *weights,
			 const char *measure, FILE *out);
void origins__write_entry_points(const struct profile *profile, const struct origins *origins,
				 const struct stack_weights *weights, const char *measure,
				 FILE *out);
/* Adds `gems` and `entry_points`. */
void origins__add_json(json_t *object, const struct profile *profile, const struct origins *origins,
		       const struct process_list *processes);
