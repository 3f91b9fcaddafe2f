/* What the text of /proc/PID/cgroup says about a process, under cgroup v1, v2 or both. */
#pragma once

#include "host/containers/container.h"

/* Container engines make ids of this many hexadecimal digits. */
#define ENGINE_ID_LENGTH 64
#define MAX_NESTED_CONTAINERS 4
#define CGROUP_NO_USER (-1L)

struct cgroup_clues {
	/* The outermost first. Each has an id, and a name if the path gives one. */
	struct container containers[MAX_NESTED_CONTAINERS];
	size_t count;
	long uid; /* whose systemd slice the process is in, which tells a rootless engine's owner */
};

void cgroup__read_clues(const char *cgroups, struct cgroup_clues *clues);

/*
 * Whether the process is in the cgroup `path`, or below it, in the hierarchy of `controller` (""
 * for v2). `path` starts at the hierarchy's true root, which itself holds nobody.
 */
bool cgroup__is_within(const char *cgroups, const char *controller, const char *path);
