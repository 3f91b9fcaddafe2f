/* Feeds a recording to listeners. Its content, never its name, tells binary from JSON Lines. */
#pragma once

#include "event/listener.h"
#include "event/recording/status.h"
#include "util/error.h"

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

/* For reading it more than once, so a pipe is copied. The caller closes `stream` in any case. */
int recording__open_seekable(const char *path, FILE **stream, struct error *error);
