#include "host/containers/container_engine.h"

#include <limits.h>
#include <pwd.h>
#include <string.h>

#include "host/containers/cgroup.h"
#include "host/containers/state_file.h"

struct engine_lookup {
	int root;
	struct container *container;
};

static bool set_name(struct container *container, const char *name)
{
	snprintf(container->name, sizeof(container->name), "%s", name);
	return name[0] != '\0';
}

/* Reads the annotations of an OCI config.json, or Docker's labels. */
static bool name_from_labels(struct container *container, const json_t *labels)
{
	static const struct {
		const char *name, *pod, *pod_namespace;
	} keys[] = {
		/* containerd */
		{ "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-name",
		  "io.kubernetes.cri.sandbox-namespace" },
		/* CRI-O, and Docker under Kubernetes */
		{ "io.kubernetes.container.name", "io.kubernetes.pod.name",
		  "io.kubernetes.pod.namespace" },
		{ "com.amazonaws.ecs.container-name", "com.amazonaws.ecs.task-definition-family",
		  "" },
		/* Nomad, with the `extra_labels` option */
		{ "com.hashicorp.nomad.task_name", "com.hashicorp.nomad.job_name", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *pod = state_file__string(labels, keys[i].pod);
		const char *pod_namespace =
			keys[i].pod_namespace[0] ? state_file__string(labels, keys[i].pod_namespace)
						 : "";

		if (pod[0] && set_name(container, state_file__string(labels, keys[i].name))) {
			snprintf(container->pod, sizeof(container->pod), "%s%s%s", pod_namespace,
				 pod_namespace[0] ? "/" : "", pod);
			return true;
		}
	}
	return set_name(container, state_file__string(labels, "nerdctl/name"));
}

/* Nomad calls a container TASK-ALLOCATION. */
static void drop_allocation(char *name, const json_t *labels)
{
	const char *allocation = state_file__string(labels, "com.hashicorp.nomad.alloc_id");
	char *at = allocation[0] ? strstr(name, allocation) : NULL;

	if (at && at > name + 1 && at[-1] == '-')
		at[-1] = '\0';
}

static bool ask_docker(const struct engine_lookup *lookup, const char *settings,
		       const char *data_root)
{
	json_auto_t *daemon = state_file__json(lookup->root, "%s/daemon.json", settings);
	const char *custom = state_file__string(daemon, "data-root");
	json_auto_t *config =
		state_file__json(lookup->root, "%s/containers/%s/config.v2.json",
				 custom[0] ? custom : data_root, lookup->container->id);
	const char *name = state_file__string(config, "Name");
	const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");

	if (!name_from_labels(lookup->container, labels) &&
	    !set_name(lookup->container, name + (name[0] == '/')))
		return false;
	drop_allocation(lookup->container->name, labels);
	return true;
}

static bool ask_containerd_namespace(const char *folder, const char *name, void *context)
{
	const struct engine_lookup *lookup = context;
	json_auto_t *config = state_file__json(lookup->root, "%s/%s/%s/config.json", folder, name,
					       lookup->container->id);

	return name_from_labels(lookup->container, json_object_get(config, "annotations"));
}

static bool ask_containerd(struct engine_lookup *lookup)
{
	static const char *const folders[] = {
		"/run/containerd/io.containerd.runtime.v2.task",
		"/run/k3s/containerd/io.containerd.runtime.v2.task",
		"/run/k0s/containerd/io.containerd.runtime.v2.task",
		"/var/snap/microk8s/common/run/containerd/io.containerd.runtime.v2.task",
	};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (state_file__search(lookup->root, folders[i], ask_containerd_namespace, lookup))
			return true;
	}
	return false;
}

static bool ask_storage_list(const struct engine_lookup *lookup, const char *folder,
			     const char *list)
{
	json_auto_t *entries = state_file__json(lookup->root, "%s/%s", folder, list);
	const json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		const json_t *name = json_array_get(json_object_get(entry, "names"), 0);

		if (json_is_string(name) &&
		    strcmp(state_file__string(entry, "id"), lookup->container->id) == 0)
			return set_name(lookup->container, json_string_value(name));
	}
	return false;
}

/* CRI-O and Podman share a storage library, which has a folder DRIVER-containers. */
static bool ask_storage(const struct engine_lookup *lookup, const char *storage)
{
	static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		__cleanup(cleanup_free) char *folder =
			xasprintf("%s/%s-containers", storage, drivers[i]);
		json_auto_t *config = state_file__json(lookup->root, "%s/%s/userdata/config.json",
						       folder, lookup->container->id);

		/* The volatile list has the containers that were run with --rm. */
		if (name_from_labels(lookup->container, json_object_get(config, "annotations")) ||
		    ask_storage_list(lookup, folder, "containers.json") ||
		    ask_storage_list(lookup, folder, "volatile-containers.json"))
			return true;
	}
	return false;
}

/* Asks the storage that `settings`/storage.conf moves it to, or else the usual one. */
static bool ask_configured_storage(const struct engine_lookup *lookup, const char *settings,
				   const char *usual)
{
	__cleanup(cleanup_free) char *path = xasprintf("%s/storage.conf", settings);
	__cleanup(cleanup_free) char *text = state_file__read(lookup->root, path);
	char *rest = text, custom[1024];

	while (rest) {
		if (sscanf(strsep(&rest, "\n"), " graphroot = %*[\"']%1023[^\"']", custom) == 1)
			return ask_storage(lookup, custom) || ask_storage(lookup, usual);
	}
	return ask_storage(lookup, usual);
}

/* The caller frees the result. The name service is not asked: it may wait on a network. */
static char *find_home(int root, long uid)
{
	__cleanup(cleanup_free) char *text = state_file__read(root, "/etc/passwd");
	__cleanup(cleanup_file) FILE *file = text ? fmemopen(text, strlen(text), "r") : NULL;
	struct passwd entry, *user;
	char line[PATH_MAX];

	while (file && fgetpwent_r(file, &entry, line, sizeof(line), &user) == 0) {
		if (user->pw_uid == uid && user->pw_dir)
			return xstrdup(user->pw_dir);
	}
	return NULL;
}

static bool ask_rootless(const struct engine_lookup *lookup, const char *home)
{
	__cleanup(cleanup_free) char *podman_settings = xasprintf("%s/.config/containers", home);
	__cleanup(cleanup_free) char *podman =
		xasprintf("%s/.local/share/containers/storage", home);
	__cleanup(cleanup_free) char *docker_settings = xasprintf("%s/.config/docker", home);
	__cleanup(cleanup_free) char *docker = xasprintf("%s/.local/share/docker", home);

	return ask_configured_storage(lookup, podman_settings, podman) ||
	       ask_docker(lookup, docker_settings, docker);
}

bool container_engine__name(int root, long uid, struct container *container)
{
	struct engine_lookup lookup = { root, container };
	__cleanup(cleanup_free) char *home = uid == CGROUP_NO_USER ? NULL : find_home(root, uid);

	return ask_docker(&lookup, "/etc/docker", "/var/lib/docker") ||
	       ask_docker(&lookup, "/var/snap/docker/current/config",
			  "/var/snap/docker/common/var-lib-docker") ||
	       ask_containerd(&lookup) || ask_storage(&lookup, "/run/containers/storage") ||
	       ask_configured_storage(&lookup, "/etc/containers", "/var/lib/containers/storage") ||
	       (home && ask_rootless(&lookup, home));
}
