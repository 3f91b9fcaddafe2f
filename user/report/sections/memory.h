/* Resident memory and the GC's counters: in the summary, the JSON and the page. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

void memory__write(const struct process_list *processes, FILE *out);
/* Sets `memory`, `gc` and `gc_change`. */
void memory__put(json_t *object, const struct process *process);
/* For the page: those keys, `id`, and `points` of [seconds, resident, heap, live objects]. */
json_t *memory__of_page(const struct profile *profile);
