#include "host/containers/containers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "host/containers/cgroup.h"
#include "host/containers/container_engine.h"
#include "host/containers/runc_states.h"

struct named_container {
	struct container container;
	long uid; /* one user's files must not name another's container */
};

struct containers {
	int root;
	struct named_container named[MAX_REMEMBERED_CONTAINERS]; /* the oldest is replaced */
	size_t next;
	struct runc_states runc;
};

struct containers *containers__new(const char *root)
{
	struct containers *containers = xcalloc(1, sizeof(*containers));

	/* Without the folder, containers still get their ids. */
	containers->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return containers;
}

void containers__free(struct containers *containers)
{
	if (!containers)
		return;
	cleanup_fd(&containers->root);
	runc_states__clear(&containers->runc);
	free(containers);
}

/* Only names are remembered: a runtime may not have written its files yet. */
static bool find_name(struct containers *containers, long uid, struct container *container)
{
	for (size_t i = 0; i < ARRAY_SIZE(containers->named); i++) {
		const struct named_container *known = &containers->named[i];

		if (known->uid == uid && strcmp(known->container.id, container->id) == 0) {
			*container = known->container;
			return true;
		}
	}
	if (!container_engine__name(containers->root, uid, container))
		return false;
	containers->named[containers->next] = (struct named_container){ *container, uid };
	containers->next = (containers->next + 1) % ARRAY_SIZE(containers->named);
	return true;
}

bool containers__identify(struct containers *containers, const char *cgroups,
			  struct container *container)
{
	struct cgroup_clues clues;

	cgroup__read_clues(cgroups, &clues);
	/* A container can give the cgroups below its own any name, so the outer id goes first. */
	for (size_t i = 0; i < clues.count; i++) {
		*container = clues.containers[i];
		if (container->name[0] || find_name(containers, clues.uid, container))
			return true;
	}
	*container = clues.containers[0];
	return clues.count > 0 || runc_states__identify(&containers->runc, containers->root,
							clues.uid, cgroups, container);
}
