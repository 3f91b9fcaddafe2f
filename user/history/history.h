/* What can be done with a history. Each is in a file of its own, and takes an open store. */
#pragma once

#include "history/store.h"
#include "profile/profile.h"

/*
 * Adds an entry and an exit report for each JIT that ran. A `date` of 0 is the recording's, and
 * `revision` may be NULL.
 */
int history__add(const struct store *store, const struct profile *profile, const char *name,
		 history_date date, const char *revision, struct error *error);
/* Fails as that would for want of a usable store at `path`, and changes nothing. 0 is today. */
int history__check_addable(const char *path, const char *name, history_date date,
			   struct error *error);

int history__write_dashboard(const struct store *store, struct error *error);

/* Packs the exit reports from before a date by month, or drops them. */
int history__prune(const struct store *store, history_date before, bool drop, struct error *error);

/* `message` may be NULL. */
int history__sync(const struct store *store, const char *message, bool push, struct error *error);
