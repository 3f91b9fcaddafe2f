/* The TARGET options that commands share. */
#pragma once

#include "cli/options.h"
#include "trace/target.h"

struct census;

struct target_options {
	struct integer_list pids;
	const char *container;
	const char *cgroup;
};

/* Fills a struct target_options. */
extern const struct option_group target_group;

/* Checks that at most one kind of target was given. */
int target_options__check(const struct target_options *given, bool has_command,
			  struct error *error);

/* `child` is the pid of a command that rbloupe starts, or 0. */
int target_options__open(const struct target_options *given, pid_t child, struct target **target,
			 struct error *error);

void cleanup_target(struct target **target);

/* Warns of what a census could not read. Fails if that left nothing of a target that was named. */
int target_options__judge(const struct target *target, const struct census *census,
			  struct error *error);
