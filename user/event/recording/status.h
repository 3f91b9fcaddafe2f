/* What could and could not be read of a recording, and the warnings that say so. */
#pragma once

#include "util/common.h"

/* How often something was met, and where first: "byte 12" or "line 3: ...". */
struct occurrences {
	uint64_t count;
	char first[96];
};

struct recording_status {
	uint64_t events; /* that were delivered */
	bool has_start;
	bool has_end;
	bool cut;		    /* it stops inside a block or a line */
	struct occurrences damage;  /* counts blocks that were lost */
	struct occurrences surplus; /* what follows the recording in the file, and was not read */
	struct occurrences unknown_events;
	struct occurrences unknown_fields; /* counts events that have any */
};

/* What messages call the recording at `path`. */
const char *recording__name(const char *path);

bool recording_status__is_complete(const struct recording_status *status);

/* Logs a warning for each thing that was missing, damaged or skipped. */
void recording_status__warn(const struct recording_status *status, const char *path);
