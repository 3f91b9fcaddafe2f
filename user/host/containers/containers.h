/* Finds the container that a process is in, from its cgroups and the runtimes' state files. */
#pragma once

#include "host/containers/container.h"

#define MAX_REMEMBERED_CONTAINERS 256

/* Remembers what state files said, so that each container is looked up once. */
struct containers;

/* State files are looked for under `root`, "/" outside tests. */
struct containers *containers__new(const char *root);
void containers__free(struct containers *containers);

/*
 * `cgroups` is the text of /proc/PID/cgroup. Returns whether the process is in a container. While
 * the name is empty, a later call looks for it again.
 */
bool containers__identify(struct containers *containers, const char *cgroups,
			  struct container *container);
