/*
 * Reads the files that container runtimes keep. Any user may own one, so it can be a FIFO, a
 * device, a link or huge. `root` is a folder's descriptor, which paths and links cannot leave.
 */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "util/common.h"

#define MAX_STATE_FILE_BYTES (4 << 20)
#define MAX_STATE_FOLDER_ENTRIES 4096

bool state_file__stat(int root, const char *path, struct stat *status);

/* The text of a regular file within the limit, which the caller frees; otherwise NULL. */
char *state_file__read(int root, const char *path);

/* The caller owns the result. NULL also if the JSON is not whole. */
json_t *state_file__json(int root, const char *format, ...) __printf(2, 3);

/* Never NULL: a member that is missing or is not a string gives "". */
const char *state_file__string(const json_t *object, const char *key);

/* Calls `visit` with each visible entry's name, up to the limit, until it returns true. */
bool state_file__search(int root, const char *folder,
			bool (*visit)(const char *folder, const char *name, void *context),
			void *context);
