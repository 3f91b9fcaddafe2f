/* Plays several recordings, of one host or of many, as one. See docs/merging.md. */
#pragma once

#include "event/listener.h"
#include "util/error.h"

struct merge_input {
	const char *name; /* for messages */
	struct text tape; /* see tape.h; untrusted */
};

/*
 * The inputs may come in any order. If they cannot be merged it fails before the first event. The
 * end event is withheld unless every input is whole.
 */
int merge__play(const struct merge_input *inputs, size_t count, const struct listeners *out,
		struct error *error);

/* False for the kinds that a merge leaves out, or makes anew. */
bool merge__carries(enum event_kind kind);
