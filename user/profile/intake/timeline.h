/* Adds samples and side exits to the timeline, and merges its spans as the recording grows. */
#pragma once

#include "profile/model.h"

/* Later counts cover the time from the clock before to this one. */
void timeline__advance(struct profile *profile, uint64_t elapsed_ns);
void timeline__add(struct profile *profile, const struct counted *key, uint64_t amount);
/* Notes in which span an amount of the process's count fell, if the timeline is to. */
void timeline__split(struct profile *profile, struct process *process, uint32_t count,
		     uint64_t amount);
