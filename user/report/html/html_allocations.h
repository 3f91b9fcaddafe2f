/* The allocation sites of a choice of processes, for the page. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

/* {rows, leftOut}; without rows where they are not known, or do not rank. */
json_t *html_allocations__of(const struct profile *profile, const struct process_list *processes);
