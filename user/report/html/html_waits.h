/* The HTML report's data on waits and on slow requests. */
#pragma once

#include <jansson.h>

#include "analysis/origins.h"
#include "report/html/html_stacks.h"

/* An array of {key, name}, by kind of wait. */
json_t *html_waits__kinds(void);
/* Sets `waitHints`, `waitLines` and `gvlHolders`. */
void html_waits__add(json_t *scope, const struct profile *profile, const struct origins *origins,
		     const struct process_list *processes);
json_t *html_waits__slow_requests(const struct profile *profile, const struct origins *origins,
				  struct html_stacks *stacks);
