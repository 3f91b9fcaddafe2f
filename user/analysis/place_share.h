/* Whether the share of the samples that fell in a place is known. */
#pragma once

#include "profile/model.h"

#define FEWEST_SAMPLES_FOR_SHARE 10

/* NULL if it is. */
const char *place_share__why_unknown(const struct process *process, enum place place);
/* The same for the samples of several processes together. */
const char *place_share__why_unknown_in(const struct process_list *processes, enum place place);

/* From 0 to 1; negative if it is not known, or its samples are too few to say. */
double place_share__of(const struct process *process, enum place place);
