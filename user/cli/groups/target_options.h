/* The TARGET options that commands share. */
#pragma once

#include "cli/option_values.h"
#include "trace/target.h"

struct target_options {
	struct integer_list pids;
	const char *container;
	const char *cgroup;
};

/* Fills a struct target_options. */
extern const struct option_group target_group;

/* Fails if more than one kind of target was given. The request points into `given`. */
int target_options__request(const struct target_options *given, bool has_command,
			    struct target_request *request, struct error *error);
