/* Compares two recordings in the application's terms: by endpoint, and by its own lines. */
#pragma once

#include "analysis/diff/pairs.h"

/*
 * `processes` and `cpu`, a total or a rate, have an entry for each side. If an endpoint got worse,
 * the lines are those of the worst. Without any endpoint, both lists stay empty.
 */
void app_changes__add(const struct matching *matching, const struct process_list *processes,
		      const double *cpu, struct pairs *endpoints, struct pairs *lines);
