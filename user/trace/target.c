#include "trace/target.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "host/proc.h"
#include "util/buffer.h"

#define MAX_CGROUPS_BYTES (16 << 10)
#define MAX_ANCESTORS 1024
#define CGROUP_MOUNT "/sys/fs/cgroup"

struct target {
	pid_t *pids;
	struct pollfd *pidfds;
	size_t pid_count;
	const char *container;
	char *cgroup;	  /* from the root of its hierarchy, with no slash at the end */
	char *controller; /* of that hierarchy, if the path as given named one */
	struct buffer description;
	struct containers *containers;
	bool found;
};

static int add_pid(struct target *target, pid_t pid, struct error *error)
{
	struct proc_status status;
	int fd = -1;

	if (proc__status(proc__live_thread(pid), &status) && status.state != 'Z')
		fd = pidfd_open(status.process, 0);
	if (fd < 0) {
		error__set(error, -ESRCH, "there is no process %d", pid);
		return error__cure(error,
				   "`rbloupe ps` lists the Ruby processes, with this host's pids.");
	}
	buffer__printf(&target->description, target->pid_count ? ", %d" : "pid %d", status.process);
	target->pids[target->pid_count] = status.process;
	target->pidfds[target->pid_count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
	return 0;
}

/* Takes /sys/fs/cgroup/a/b, /sys/fs/cgroup/memory/a/b under cgroup v1, /a/b and a/b. */
static void set_cgroup(struct target *target, const char *path)
{
	size_t length;

	if (strncmp(path, CGROUP_MOUNT, strlen(CGROUP_MOUNT)) == 0) {
		path += strlen(CGROUP_MOUNT);
		path += strspn(path, "/");
		if (access(CGROUP_MOUNT "/cgroup.controllers", F_OK) != 0) {
			length = strcspn(path, "/");
			target->controller = xstrndup(path, length);
			path += length;
		}
	}
	target->cgroup = xasprintf("/%s", path + strspn(path, "/"));
	for (length = strlen(target->cgroup); length && target->cgroup[length - 1] == '/';)
		target->cgroup[--length] = '\0';
}

/* A line of /proc/PID/cgroup is "ID:CONTROLLERS:PATH". */
static bool line_is_in_cgroup(const struct target *target, char *line)
{
	size_t length = strlen(target->cgroup);
	const char *controllers;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if (!line || strncmp(line, target->cgroup, length) != 0 ||
	    (line[length] && line[length] != '/'))
		return false;
	if (!target->controller)
		return true;
	return controllers[0] ? strstr(controllers, target->controller) != NULL
			      : strcmp(target->controller, "unified") == 0;
}

bool target__locate(struct target *target, pid_t pid, struct container *container)
{
	__cleanup(cleanup_free) char *cgroups = proc__read(pid, "cgroup", MAX_CGROUPS_BYTES, NULL);
	char *rest = cgroups, *line;

	*container = (struct container){ 0 };
	if (cgroups)
		containers__identify(target->containers, cgroups, container);
	if (target->container)
		return container__matches(container, target->container);
	while (target->cgroup && (line = strsep(&rest, "\n")))
		if (line_is_in_cgroup(target, line))
			return true;
	return !target->cgroup;
}

static void note_member(pid_t pid, void *context)
{
	struct target *target = context;
	struct container container;

	target->found = target->found || target__locate(target, pid, &container);
}

static bool has_member(struct target *target)
{
	target->found = false;
	proc__each_process(note_member, target);
	return target->found;
}

static int open_container(struct target *target, const char *name, struct error *error)
{
	target->container = name;
	buffer__printf(&target->description, "container %s", name);
	if (has_member(target))
		return 0;
	error__set(error, -ENOENT, "no running container is called %s", name);
	return error__cure(error,
			   "Give its name or the start of its id. `sudo rbloupe ps` lists the "
			   "containers that run Ruby.");
}

static bool cgroup_exists(struct target *target)
{
	__cleanup(cleanup_free) char *path =
		xasprintf(CGROUP_MOUNT "/%s%s", target->controller ?: "", target->cgroup);
	__cleanup(cleanup_free) char *hybrid = xasprintf(CGROUP_MOUNT "/unified%s", target->cgroup);

	return access(path, F_OK) == 0 || (!target->controller && access(hybrid, F_OK) == 0) ||
	       has_member(target);
}

static int open_cgroup(struct target *target, const char *path, struct error *error)
{
	set_cgroup(target, path);
	buffer__printf(&target->description, "cgroup %s", path);
	if (cgroup_exists(target))
		return 0;
	error__set(error, -ENOENT, "there is no cgroup %s", path);
	return error__cure(error,
			   "Give a path under " CGROUP_MOUNT ", or one from /proc/PID/cgroup.");
}

int target__open(struct target **opened, const struct target_request *request, struct error *error)
{
	struct target *target = xcalloc(1, sizeof(*target));
	int status = 0;

	target->containers = containers__new("/");
	target->pids = xcalloc(request->pid_count, sizeof(*target->pids));
	target->pidfds = xcalloc(request->pid_count, sizeof(*target->pidfds));
	for (size_t i = 0; i < request->pid_count && status == 0; i++)
		status = add_pid(target, request->pids[i], error);
	if (request->container)
		status = open_container(target, request->container, error);
	else if (request->cgroup)
		status = open_cgroup(target, request->cgroup, error);
	else if (!request->pid_count)
		buffer__add(&target->description, "every Ruby");
	if (status)
		target__free(target);
	*opened = status ? NULL : target;
	return status;
}

void target__free(struct target *target)
{
	if (!target)
		return;
	for (size_t i = 0; i < target->pid_count; i++)
		close(target->pidfds[i].fd);
	containers__free(target->containers);
	buffer__free(&target->description);
	free(target->pids);
	free(target->pidfds);
	free(target->cgroup);
	free(target->controller);
	free(target);
}

const char *target__describe(const struct target *target)
{
	return buffer__string(&target->description);
}

bool target__is_whole_host(const struct target *target)
{
	return !target->pid_count && !target->container && !target->cgroup;
}

bool target__is_family(const struct target *target)
{
	return target->pid_count > 0;
}

bool target__is_in_family(const struct target *target, pid_t pid)
{
	struct proc_status status;

	for (int step = 0; pid > 0 && step < MAX_ANCESTORS; step++, pid = status.parent) {
		for (size_t i = 0; i < target->pid_count; i++)
			if (target->pids[i] == pid)
				return true;
		if (!proc__status(pid, &status))
			break;
	}
	return false;
}

uint64_t target__age_ns(const struct target *target)
{
	uint64_t youngest = UINT64_MAX;

	for (size_t i = 0; i < target->pid_count; i++) {
		uint64_t age = proc__age_ns(target->pids[i]);

		youngest = age < youngest ? age : youngest;
	}
	return youngest;
}

bool target__is_gone(struct target *target)
{
	if (target->container)
		return !has_member(target);
	if (target->cgroup)
		return !cgroup_exists(target);
	return target->pid_count &&
	       poll(target->pidfds, target->pid_count, 0) == (int)target->pid_count;
}
