/* Time by endpoint, and by the application's own lines. */
#pragma once

#include <jansson.h>

#include "analysis/app/endpoints.h"

/* Whether the side exits of any are known well enough for a column. */
bool endpoints__have_exits(const struct endpoint_times *times);
/* "1,200", "~1,200", "900 to 7,000" or "n/a". The caller frees it. */
char *endpoints__exits_in_words(struct figure exits);

/* Each writes nothing where it would say nothing new, and the first returns whether it wrote. */
bool endpoints__write(const struct profile *profile, const struct process_list *processes,
		      enum measure_id source, FILE *out);
void endpoints__write_own_lines(const struct profile *profile, const struct origins *origins,
				const struct process_list *processes, enum measure_id source,
				FILE *out);

/* Adds `endpoints`, `app_lines` and `methods`. */
void endpoints__add_json(json_t *object, const struct profile *profile,
			 const struct origins *origins, const struct process_list *processes);
