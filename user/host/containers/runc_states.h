/*
 * Containers that runc runs with no engine above it. Their ids are any word and their cgroups any
 * path, so only runc's state files tell them from other cgroups.
 */
#pragma once

#include "host/containers/container.h"

/* What the state files said, so that one is parsed again only when it changes. Starts zeroed. */
struct runc_states {
	struct runc_state *table;
};

/* `root` and `uid` are as for container_engine__name. Sets the id, and the name to the same. */
bool runc_states__identify(struct runc_states *states, int root, long uid, const char *cgroups,
			   struct container *container);
void runc_states__clear(struct runc_states *states);
