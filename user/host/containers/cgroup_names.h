/* The containers that a cgroup's path names by itself: LXC, systemd-nspawn, Nomad and Fargate. */
#pragma once

#include "host/containers/container.h"

/*
 * Whether the cgroup `name`, which lies between `parent` and `child`, is such a container. If so,
 * it sets the id and the name. The other two are empty at the path's ends.
 */
bool cgroup_names__identify(const char *parent, const char *name, const char *child,
			    struct container *container);
