#include "host/containers/runc_states.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "host/containers/cgroup.h"
#include "host/containers/state_file.h"
#include "util/text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

struct runc_state {
	char *file; /* the key */
	struct stat status;
	const char *controller;
	char cgroup[1024]; /* in the controller's hierarchy; empty while it is not known */
	UT_hash_handle hh;
};

struct runc_search {
	struct runc_states *states;
	int root;
	const char *cgroups;
	struct container *container;
	size_t longest; /* the length of the best cgroup so far */
};

static void read_cgroup(struct runc_state *state, int root)
{
	/* One hierarchy is enough. Under v1 and hybrid set-ups runc always joins "devices". */
	static const struct {
		const char *controller, *mount;
	} hierarchies[] = { { "devices", CGROUP_MOUNT "/devices" }, { "", CGROUP_MOUNT } };
	json_auto_t *json = state_file__json(root, "%s", state->file);
	const json_t *paths = json_object_get(json, "cgroup_paths");

	state->controller = "";
	state->cgroup[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		const char *path = state_file__string(paths, hierarchies[i].controller);
		const char *below = text__after(path, hierarchies[i].mount);

		if (below && strlen(below) < sizeof(state->cgroup)) {
			state->controller = hierarchies[i].controller;
			snprintf(state->cgroup, sizeof(state->cgroup), "%s", below);
			return;
		}
	}
}

static bool is_unchanged(const struct stat *old, const struct stat *now)
{
	return old->st_ino == now->st_ino && old->st_size == now->st_size &&
	       old->st_ctim.tv_sec == now->st_ctim.tv_sec &&
	       old->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

static const struct runc_state *current_state(struct runc_states *states, int root,
					      const char *file)
{
	struct runc_state *state;
	struct stat status;

	if (!state_file__stat(root, file, &status))
		return NULL;
	HASH_FIND_STR(states->table, file, state);
	if (state && is_unchanged(&state->status, &status))
		return state;
	if (!state) {
		if (HASH_COUNT(states->table) >= MAX_STATE_FOLDER_ENTRIES)
			runc_states__clear(states);
		state = xcalloc(1, sizeof(*state));
		state->file = xstrdup(file);
		HASH_ADD_STR(states->table, file, state);
	}
	state->status = status;
	read_cgroup(state, root);
	return state;
}

/* One container's cgroup may lie below another's, so the search goes on for the deepest. */
static bool try_container(const char *folder, const char *id, void *context)
{
	struct runc_search *search = context;
	struct container *container = search->container;
	__cleanup(cleanup_free) char *file = xasprintf("%s/%s/state.json", folder, id);
	const struct runc_state *state = current_state(search->states, search->root, file);

	if (state && strlen(state->cgroup) > search->longest &&
	    cgroup__is_within(search->cgroups, state->controller, state->cgroup)) {
		search->longest = strlen(state->cgroup);
		snprintf(container->id, sizeof(container->id), "%s", id);
		snprintf(container->name, sizeof(container->name), "%s", id);
	}
	return false;
}

bool runc_states__identify(struct runc_states *states, int root, long uid, const char *cgroups,
			   struct container *container)
{
	struct runc_search search = { states, root, cgroups, container, 0 };

	state_file__search(root, "/run/runc", try_container, &search);
	/* containerd's `ctr run` takes any word as an id too. */
	state_file__search(root, "/run/containerd/runc/default", try_container, &search);
	if (search.longest == 0 && uid != CGROUP_NO_USER) {
		__cleanup(cleanup_free) char *folder = xasprintf("/run/user/%ld/runc", uid);

		state_file__search(root, folder, try_container, &search);
	}
	return search.longest > 0;
}

void runc_states__clear(struct runc_states *states)
{
	struct runc_state *state = states->table;

	HASH_CLEAR(hh, states->table);
	while (state) {
		struct runc_state *next = state->hh.next;

		free(state->file);
		free(state);
		state = next;
	}
}
