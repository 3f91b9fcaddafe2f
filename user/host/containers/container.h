/* A container's id and names, and which words select it. */
#pragma once

#include <sys/types.h>

#include "util/common.h"
#include "util/glob.h"

/* Each text is empty when it is not known; all are empty outside a container. */
struct container {
	char id[129]; /* as the runtime has it, in full */
	char name[256];
	char pod[320]; /* "namespace/name"; on ECS the task's family, and under Nomad the job */
};

static inline bool container__matches(const struct container *container, const char *wanted)
{
	return glob__matches_container(wanted, container->id, container->name, container->pod);
}
