/* Feeds a recording to listeners. Its content, never its name, tells binary from JSON Lines. */
#pragma once

#include "event/listener.h"
#include "util/error.h"

/* How often something was met, and where first: "byte 12" or "line 3: ...". */
struct finding {
	uint64_t count;
	char first[96];
};

struct recording_status {
	uint64_t events; /* that were delivered */
	bool has_start;
	bool has_end;
	bool cut;		/* it stops inside a block or a line */
	struct finding damage;	/* counts blocks that were lost */
	struct finding surplus; /* what follows the recording in the file, and was not read */
	struct finding unknown_events;
	struct finding unknown_fields; /* counts events that have any */
};

/*
 * Succeeds if at least one event could be read; `status` then says what could not. After damage
 * the end event is withheld, so that no listener, and no copy, takes the rest for the whole.
 * On failure the listeners may have had some events. The path "-" is stdin.
 */
int recording__read(const char *path, const struct listeners *listeners,
		    struct recording_status *status, struct error *error);

/* As recording__read. `name` is for messages. */
int recording__read_stream(FILE *stream, const char *name, const struct listeners *listeners,
			   struct recording_status *status, struct error *error);

bool recording_status__is_complete(const struct recording_status *status);

/* Logs a warning for each thing that was missing, damaged or skipped. */
void recording_status__warn(const struct recording_status *status, const char *path);
