/* The input is the text of /proc/PID/cgroup, then a NUL and the contents of every state file. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/containers/containers.h"

#define ID "0000000000000000000000000000000000000000000000000000000000000000"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The fuzzer runs in a scratch folder. Every state file is a link to "root/state". */
static void make_root(void)
{
	static const char *const files[] = {
		"root/etc/passwd",
		"root/etc/docker/daemon.json",
		"root/etc/containers/storage.conf",
		"root/run/runc/word/state.json",
		("root/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"),
		("root/var/lib/docker/containers/" ID "/config.v2.json"),
		"root/var/lib/containers/storage/overlay-containers/containers.json",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		for (const char *end = files[i]; (end = strchr(end + 1, '/'));) {
			__cleanup(cleanup_free) char *folder = xstrndup(files[i], end - files[i]);

			mkdir(folder, 0700);
		}
		unlink(files[i]);
		if (symlink("/state", files[i]) < 0)
			abort();
	}
}

static void check(struct containers *containers, const char *cgroups)
{
	struct container container;
	bool inside = containers__identify(containers, cgroups, &container);

	if (inside != container__matches(&container, container.id) ||
	    (!inside && (container.name[0] || container.pod[0])))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int state = -1;
	__cleanup(cleanup_free) char *cgroups = xstrndup((const char *)data, size);
	size_t used = strlen(cgroups) + (strlen(cgroups) < size);
	struct containers *containers;

	if (state < 0) {
		make_root();
		state = open("root/state", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	}
	if (pwrite(state, data + used, size - used, 0) < 0 ||
	    ftruncate(state, (off_t)(size - used)) < 0)
		abort();

	containers = containers__new("root");
	check(containers, cgroups);
	check(containers, "0::/user.slice/user-0.slice/libpod-" ID ".scope\n");
	containers__free(containers);
	return 0;
}
