/* The recordings that are to be merged, read into memory. */
#pragma once

#include "event/event.h"
#include "event/recording/list.h"
#include "util/buffer.h"

struct merge_input {
	const char *name;   /* for messages */
	struct text events; /* an event buffer; untrusted */
};

/* A zeroed struct is empty. */
struct merge_inputs {
	struct merge_input *items; /* it owns their events */
	size_t count, capacity;
};

/* Adds an event buffer, and leaves `events` empty. `name` must outlive it. */
void merge_inputs__take(struct merge_inputs *inputs, const char *name, struct buffer *events);

/*
 * Warns of whatever is cut or damaged. With a `host` pattern it leaves out the recordings of other
 * hosts, unless that would be all. `list` must outlive it.
 */
int merge_inputs__read(struct merge_inputs *inputs, const struct recording_list *list,
		       const char *host, struct error *error);
/* It suits __cleanup(). */
void merge_inputs__free(struct merge_inputs *inputs);
