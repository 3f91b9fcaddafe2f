/* What the HTML report says of the JIT in some processes. */
#pragma once

#include <jansson.h>

#include "analysis/time/interpreted.h"

/* Sets `exits`, `dispatches`, `invalidations`, `stats` and `compiles` in a scope. */
void html_jit__add(json_t *scope, const struct profile *profile,
		   const struct process_list *processes, const struct interpreted *interpreted);
