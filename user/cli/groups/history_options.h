/* What `history add` and `record --history` share: where an entry goes. */
#pragma once

#include "cli/options.h"
#include "history/date.h"
#include "profile/profile.h"

struct history_target {
	const char *dir, *name;
	history_date date;    /* 0 for the recording's */
	const char *revision; /* or NULL */
	bool allows_failure;
};

option_parser option__history_name; /* const char * */
option_parser option__revision;	    /* const char * */
option_parser option__date;	    /* history_date */

/* For `record`. Its field `full_stats` follows the target. */
struct history_options {
	struct history_target target;
	bool full_stats;
};

extern const struct option_group history_group;

/* Before a recording: checks that it can be added, and sets RUBYOPT for --full-stats. */
int history_options__prepare(const struct history_options *options, char *const *command,
			     struct error *error);

/* Fails if the recording is of a command that failed, unless the target allows that. */
int history_target__check(const struct history_target *target, const struct profile *profile,
			  struct error *error);

/* Checks that too. Does nothing without a folder. */
int history_target__add(const struct history_target *target, const struct profile *profile,
			struct error *error);
