/* The options that pick a part of a recording, and the reading of that part. */
#pragma once

#include "analysis/app/view.h"
#include "cli/option_values.h"
#include "event/recording/list.h"
#include "profile/profile.h"

/* A zeroed struct picks everything. */
struct filters {
	struct integer_list pids;
	const char *host, *container, *thread, *endpoint;
	uint64_t from_ns, to_ns;
	bool no_lines;
	struct view_options view;
};

/* Each fills a part of a struct filters. */
extern const struct option_group filter_group, code_filter_group;

/*
 * As profile_loader__load, and it merges several recordings. It fails, saying what there is, if the
 * filters pick nothing.
 */
int filters__load(const struct filters *filters, const struct recording_list *list,
		  struct profile *profile, struct error *error);
