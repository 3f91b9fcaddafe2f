#include "host/containers/container.h"

#include <string.h>

#include "util/glob.h"

bool container__matches(const struct container *container, const char *wanted)
{
	return glob__matches_container(wanted, container->id, container->name, container->pod);
}
