/*
 * A file that rbloupe writes. It is built under a temporary name and renamed, so a failure leaves
 * what was there before. Under sudo it belongs to the invoking user. "-" is stdout; devices and
 * FIFOs are written in place.
 */
#pragma once

#include "util/error.h"

enum output_file_flags {
	OUTPUT_FILE_PRIVATE = 1, /* mode 0600; without it, see util/privacy.h */
	OUTPUT_FILE_LIVE = 2,	 /* takes its name at the first flush, and keeps it from then on */
};

struct output_file;

int output_file__open(struct output_file **opened, const char *path, unsigned int flags,
		      struct error *error);

/* Owned by the file. Writes need no checks: the first failure is kept for flush and commit. */
FILE *output_file__stream(const struct output_file *file);

int output_file__flush(struct output_file *file, struct error *error);

/* Its path, which the file owns. NULL for stdout, and until it has taken its name. */
const char *output_file__name(const struct output_file *file);

/* While it is held, a file does not take its name, and a commit removes it if it has none yet. */
void output_file__hold(struct output_file *file, bool held);

/* Gives the file its name. Frees `file` whatever the result. */
int output_file__commit(struct output_file *file, struct error *error);

/* Frees `file`, which may be NULL, and removes it unless it already has its name. */
void output_file__discard(struct output_file *file);

/* Fails as writing a small file there would, and changes nothing. */
int output_file__check(const char *path, struct error *error);
/* The same for a new file in a folder, which may be still to be made. */
int output_file__check_folder(const char *path, struct error *error);

bool output_file__is_terminal(const char *path);

/* Whether writing `path` would overwrite `other`, which need not exist yet. */
bool output_file__is_same(const char *path, const char *other);

/* The path of the empty file that stdout leads to, or NULL. The caller frees it. */
char *output_file__path_of_stdout(void);

static inline bool output_file__is_stdout(const char *path)
{
	return path[0] == '-' && !path[1];
}
