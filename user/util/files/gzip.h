/* Writes a gzip file to a stream, or peeks into one. It writes no date, so files are repeatable. */
#pragma once

#include "util/common.h"

struct gzip;

/* Borrows `out`, whose owner checks it for write errors. */
struct gzip *gzip__open(FILE *out) __attribute__((returns_nonnull));
/* Takes less than 4 GiB at a time. */
void gzip__write(struct gzip *gzip, const void *bytes, size_t length);
/* Ends the file, and frees `gzip`. */
void gzip__close(struct gzip *gzip);

/* Whether `bytes` are the start of a gzip file whose contents start with `prefix`. */
bool gzip__starts_with(const char *bytes, size_t length, const char *prefix);
