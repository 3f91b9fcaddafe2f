/* The recordings that a command's operands stand for, read into memory and played as one. */
#pragma once

#include "event/recording/list.h"
#include "event/recording/merge/merge.h"

/* A zeroed struct is empty. */
struct merged_input {
	struct merge_input *items; /* it owns their tapes */
	size_t count, capacity;
};

/* Adds a file, or a folder's recordings. It fails for a folder that gives none. */
int merged_input__list(struct recording_list *list, const char *path, struct error *error);

/*
 * Warns of whatever is cut or damaged. With a `host` pattern it leaves out the recordings of other
 * hosts, unless that would be all. `list` must outlive it.
 */
int merged_input__read(struct merged_input *input, const struct recording_list *list,
		       const char *host, struct error *error);
/* It suits __cleanup(). */
void merged_input__free(struct merged_input *input);

bool merged_input__is_host(const char *pattern, struct text host);
