/* Adds a recording to a history: an entry and an exit report for each JIT that ran. */
#pragma once

#include "history/date.h"
#include "profile/profile.h"
#include "util/error.h"

/* Where an entry goes. */
struct history_target {
	const char *dir, *name;
	history_date date;    /* 0 for the recording's */
	const char *revision; /* or NULL */
	bool allows_failure;
};

/* Fails as adding would for want of a usable store, and changes nothing. A date of 0 is today. */
int history_target__check_store(const struct history_target *target, struct error *error);

/* Fails if the recording is of a command that failed, unless the target allows that. */
int history_target__check_command(const struct history_target *target,
				  const struct profile *profile, struct error *error);

/* Checks the command too, and makes the folder if it is missing. */
int history_target__add(const struct history_target *target, const struct profile *profile,
			struct error *error);
