/* One name's exit reports of one month, in a gzip file whose comment lists their days. */
#pragma once

#include "history/store.h"

#define MAX_ARCHIVE_BYTES (256 << 20)
#define ARCHIVE_DAYS 32

/* By the day of the month. A zeroed struct is empty. */
struct archive {
	struct buffer days[ARCHIVE_DAYS];
};

/*
 * `first` is the month's day 0, as in 20261200. A missing file reads as empty, and writing an empty
 * archive removes the file.
 */
int archive__read(const struct store *store, const char *inner, history_date first,
		  struct archive *month, struct error *error);
int archive__write(const struct store *store, const char *inner, history_date first,
		   const struct archive *month, struct error *error);
/* It suits __cleanup(). */
void archive__free(struct archive *month);

/* A bit for each day that it has, without unpacking it. */
uint32_t archive__days(const struct store *store, const char *inner);
