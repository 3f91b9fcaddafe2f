/* The recordings that some paths stand for. */
#pragma once

#include "util/error.h"

struct listed_recording {
	char *path;
	char *problem; /* why a folder gave nothing; NULL for a file, which may still be bad */
};

/* A zeroed struct is empty. */
struct recording_list {
	struct listed_recording *items;
	size_t count, capacity;
};

/*
 * Adds a file whatever its name, or the .rbl and .jsonl files below a folder, sorted by name.
 * Below a folder it follows links to files, but not to folders.
 */
void recording_list__add(struct recording_list *list, const char *path);
/* As recording_list__add, but it fails for a folder that gives no recording. */
int recording_list__add_or_fail(struct recording_list *list, const char *path, struct error *error);
/* It suits __cleanup(). */
void recording_list__free(struct recording_list *list);
