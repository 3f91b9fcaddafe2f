/* The line on a terminal that says how far a recording has got. */
#pragma once

#include "live/live_run.h"
#include "profile/profile.h"

/* Zero it, and set the first fields. */
struct progress {
	const struct profile *profile;
	uint64_t limit_ns; /* 0 for none */
	bool shown;
	uint64_t shown_ns;
};

/* Zeroed if stderr is no terminal, or stdout is a pipe, whose reader may draw on it too. */
struct live_view progress__view(struct progress *progress);
/* The same test for another line of progress, and that rbloupe is in the foreground now. */
bool progress__can_show(void);
