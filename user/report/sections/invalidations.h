/* Invalidations of JIT code, as the `exits` and `json` formats show them. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

void invalidations__write(const struct profile *profile, const struct process_list *processes,
			  FILE *out);

/* Sets "invalidations" in a process's object, and "invalidations_reason" if that is null. */
void invalidations__add_json(json_t *object, const struct profile *profile,
			     const struct process *process);

extern const char *const invalidation_kind_names[INVALIDATION_KIND_COUNT];
