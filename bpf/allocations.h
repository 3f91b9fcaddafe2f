/* What the samples do for the sampling of allocations. */
#pragma once

#include "core/maps.h"

/* Pays the probe and its walks, and reads the totals, which may be the last before the end. */
int sample_allocations(struct process_entry *process);
