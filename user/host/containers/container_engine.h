/* The names that Docker, containerd, CRI-O and Podman have on disk for a container's id. */
#pragma once

#include "host/containers/container.h"

/*
 * Fills in the name and pod of `container`, whose id is set, and returns whether an engine knew
 * it. `root` is as in state_file.h. `uid` is the user who may have run it, or CGROUP_NO_USER.
 */
bool container_engine__name(int root, long uid, struct container *container);
