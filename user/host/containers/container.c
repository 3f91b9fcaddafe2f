#include "host/containers/container.h"

#include <string.h>

/* Shorter starts of an id would make a name such as "db" select strangers too. */
#define SHORTEST_ID_START 4
/* An ECS task's. Ids that are words have no start to go by. */
#define SHORTEST_RANDOM_ID 32

bool container__matches(const struct container *container, const char *wanted)
{
	const char *slash = strchr(container->pod, '/');
	size_t length = strlen(wanted);

	if (length == 0)
		return false;
	if (strcmp(wanted, container->id) == 0 || strcmp(wanted, container->name) == 0 ||
	    strcmp(wanted, container->pod) == 0 || (slash && strcmp(wanted, slash + 1) == 0))
		return true;
	return length >= SHORTEST_ID_START && strncmp(wanted, container->id, length) == 0 &&
	       strspn(container->id, "0123456789abcdef-") >= SHORTEST_RANDOM_ID;
}
