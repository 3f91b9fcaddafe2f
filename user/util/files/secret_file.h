/* A small file with a token or a key in it, read the same however an editor has saved it. */
#pragma once

#include "util/buffer.h"

/*
 * Appends its contents to an empty buffer, less a byte order mark and the white space at both ends.
 * Returns 0, -EFBIG if the file has over `most` bytes, or another negative errno.
 */
int secret_file__read(const char *path, size_t most, struct buffer *contents);
