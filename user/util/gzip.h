/* Writes a gzip file to a stream. It holds no date, so the same bytes give the same file. */
#pragma once

#include "util/common.h"

struct gzip;

/* Borrows `out`, whose owner checks it for write errors. */
struct gzip *gzip__open(FILE *out) __attribute__((returns_nonnull));
/* Takes less than 4 GiB at a time. */
void gzip__write(struct gzip *gzip, const void *bytes, size_t length);
/* Ends the file, and frees `gzip`. */
void gzip__close(struct gzip *gzip);
