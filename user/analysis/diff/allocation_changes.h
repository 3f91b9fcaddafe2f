/* Compares two recordings' allocations, by method and class. */
#pragma once

#include "analysis/diff/pairs.h"

/* `processes` has an entry for each side. The figures are totals, or else rates with this noise. */
void allocation_changes__add(const struct matching *matching, const struct process_list *processes,
			     bool as_totals, double rate_noise, struct pairs *pairs);
