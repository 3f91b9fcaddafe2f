/* The container that a process is in, from its cgroups and the runtime's state files. */
#pragma once

#include <sys/types.h>

#include "util/common.h"

/* Each text is empty when it is not known; all are empty outside a container. */
struct container {
	char id[129]; /* as the runtime has it, in full */
	char name[256];
	char pod[320]; /* "namespace/name"; on ECS the task's family, and under Nomad the job */
};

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

/*
 * Whether `wanted` is the container's name, its pod's name with or without the namespace, its id,
 * or the first four or more digits of a hexadecimal id.
 */
bool container__matches(const struct container *container, const char *wanted);
