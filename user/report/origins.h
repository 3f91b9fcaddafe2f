/* Time by gem and by entry point, for the summary and the JSON. */
#pragma once

#include <jansson.h>

#include "profile/origins.h"

void origins__write(const struct profile *profile, const struct process_list *processes, FILE *out);
/* Adds `gems` and `entry_points`. */
void origins__add_json(json_t *object, const struct profile *profile,
		       const struct process_list *processes);
