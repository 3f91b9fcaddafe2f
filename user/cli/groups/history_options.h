/* The options of `record --history`, and the parsers that `history add` shares with them. */
#pragma once

#include "cli/option_values.h"
#include "history/add.h"

option_parser option__history_name; /* const char * */
option_parser option__revision;	    /* const char * */
option_parser option__date;	    /* history_date */

/* For `record`. */
struct history_options {
	struct history_target target;
	bool full_stats;
};

extern const struct option_group history_group;

/* Before a recording: checks that it can be added, and sets RUBYOPT for --full-stats. */
int history_options__prepare(const struct history_options *options, char *const *command,
			     struct error *error);
