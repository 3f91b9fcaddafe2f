/* Allocations by line and class: in the summary, the JSON and the page. */
#pragma once

#include <jansson.h>

#include "analysis/allocations.h"

/* Writes nothing for a recording without them. */
void allocations__write(const struct profile *profile, const struct process_list *processes,
			FILE *out);
/* Sets `allocations` to an object with the sites. */
void allocations__put(json_t *object, const struct profile *profile,
		      const struct process_list *processes);
/* Sets it to a part's objects, with `allocations_interval` and `allocations_bytes` beside it. */
void allocations__put_part(json_t *object, const struct allocation_totals *totals,
			   struct allocated part);
