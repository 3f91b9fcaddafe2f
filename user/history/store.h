/* The folder of a history: its lock, its paths, and the reading and writing of its files. */
#pragma once

#include "history/series.h"

#define MAX_HISTORY_NAME 128
#define DASHBOARD_FILE "yjit_stats.html"
#define REPORTS_FOLDER "exit-reports"

struct store {
	const char *path; /* the caller's */
	int folder;	  /* locked while it is open; -1 before */
};

/* What a series is of. */
struct series_id {
	const char *jit; /* "yjit" or "zjit" */
	char name[MAX_HISTORY_NAME + 1];
};

struct series_ids {
	struct series_id *items;
	size_t count, capacity;
};

/* Fails unless it can be part of a file's name, and of nothing but that. */
int store__check_name(const char *name, struct error *error);

/* Takes the folder's lock, waiting if need be, unless a parent process has lent it. */
int store__open(struct store *store, const char *path, bool create, struct error *error);
/* Lets the programs that this one starts and waits for, such as git's hooks, open it. */
void store__lend(const struct store *store);
/* It suits __cleanup(). */
void store__close(struct store *store);

/* Every series, or those of one name if that is not NULL, in order. Fails if there is none. */
int store__list(const struct store *store, const char *name, struct series_ids *ids,
		struct error *error);
void series_ids__free(struct series_ids *ids);

/* Paths inside the store, which the caller frees. */
char *series_id__path(const struct series_id *id);
char *series_id__report_path(const struct series_id *id, history_date date);
/* Where `history prune` packs that report, with the others of its month. */
char *series_id__archive_path(const struct series_id *id, history_date date);

/* These take paths inside the store, and follow no link in them. A missing file reads as empty. */
bool store__has(const struct store *store, const char *inner);
int store__read(const struct store *store, const char *inner, size_t max_bytes,
		struct buffer *bytes, struct error *error);
int store__write(const struct store *store, const char *inner, const void *bytes, size_t length,
		 struct error *error);
/* Fails as that would, and changes nothing. */
int store__check_write(const struct store *store, const char *inner, struct error *error);
/* With its folder, if that is then empty. */
int store__remove(const struct store *store, const char *inner, struct error *error);

int store__load(const struct store *store, const struct series_id *id, struct series *series,
		struct error *error);
