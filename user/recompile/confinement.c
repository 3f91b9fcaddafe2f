#include "recompile/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534
/* The new root covers this, which no path that it needs can be below. */
#define ROOT "/sys"
#define SCRATCH_OPTIONS "size=64m,nr_inodes=1024,mode=1777"
#define MAX_DESCRIPTORS 256
#define MAX_THREADS 4096 /* under root, with those that the user `nobody` has elsewhere */

static const char *const system_paths[] = {
	"/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/etc/ld.so.cache",
};
static const char *const devices[] = { "/dev/null", "/dev/urandom" };

static int write_file(const char *path, const char *bytes, size_t length)
{
	__cleanup(cleanup_fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);

	return fd >= 0 && write(fd, bytes, length) == (ssize_t)length ? 0 : -1;
}

static int map_ids(uid_t user, gid_t group)
{
	__cleanup(cleanup_free) char *users = xasprintf("%d %u 1", NOBODY, user);
	__cleanup(cleanup_free) char *groups = xasprintf("%d %u 1", NOBODY, group);

	return write_file("/proc/self/uid_map", users, strlen(users)) ||
	       write_file("/proc/self/setgroups", "deny", strlen("deny")) ||
	       write_file("/proc/self/gid_map", groups, strlen(groups));
}

/* Makes the place for a path in the new root, and the folders above it. */
static int make_place(char *path, bool is_folder)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	return is_folder ? mkdir(path, 0755) : write_file(path, "", 0);
}

/* A path that does not exist is not needed, and one inside another is there already. */
static int show(const char *path, uint64_t attributes)
{
	__cleanup(cleanup_free) char *place = xasprintf(ROOT "%s", path);
	struct mount_attr change = { .attr_set = attributes | MOUNT_ATTR_NOSUID };
	struct stat status;

	if (path[0] != '/' || stat(path, &status) || access(place, F_OK) == 0)
		return 0;
	return make_place(place, S_ISDIR(status.st_mode)) ||
	       mount(path, place, NULL, MS_BIND | MS_REC, NULL) ||
	       mount_setattr(AT_FDCWD, place, AT_RECURSIVE, &change, sizeof(change));
}

static int mount_new(const char *type, const char *path, const char *options)
{
	return mkdir(path, 0755) ||
	       mount(type, path, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options);
}

static int make_root(const struct confinement *inside)
{
	const uint64_t read_only = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV;
	struct mount_attr seal = { .attr_set = read_only };
	int failed = mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
		     mount("tmpfs", ROOT, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") ||
		     mount_new("tmpfs", ROOT "/tmp", SCRATCH_OPTIONS) ||
		     mount_new("proc", ROOT "/proc", "subset=pid");

	for (size_t i = 0; !failed && i < ARRAY_SIZE(system_paths); i++)
		failed = show(system_paths[i], read_only);
	for (size_t i = 0; !failed && i < ARRAY_SIZE(devices); i++)
		failed = show(devices[i], MOUNT_ATTR_RDONLY);
	for (size_t i = 0; !failed && i < inside->path_count; i++)
		failed = show(inside->paths[i], read_only);
	return failed ||
	       write_file(ROOT SANDBOX_SCRIPT, inside->script->bytes, inside->script->length) ||
	       mount_setattr(AT_FDCWD, ROOT, 0, &seal, sizeof(seal)) || chroot(ROOT) ||
	       chdir("/tmp");
}

static int set_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return -1;
	limit.rlim_cur = limit.rlim_max = limit.rlim_max < most ? limit.rlim_max : most;
	return setrlimit(resource, &limit);
}

static int drop_privileges(bool is_root)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (is_root && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			setresuid(NOBODY, NOBODY, NOBODY)))
		return -1;
	return syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

/*
 * It stays one process, with no socket and no memory beside its own, so that the limits are on all
 * of it. The C library makes threads with clone when clone3 seems not to exist.
 */
static int filter_calls(void)
{
	static const int refused[] = {
		SCMP_SYS(fork),
		SCMP_SYS(vfork),
		SCMP_SYS(socket),
		SCMP_SYS(socketpair),
		SCMP_SYS(io_uring_setup),
		SCMP_SYS(memfd_create),
		SCMP_SYS(memfd_secret),
		SCMP_SYS(shmget),
		SCMP_SYS(msgget),
		SCMP_SYS(semget),
		SCMP_SYS(add_key),
		SCMP_SYS(keyctl),
		SCMP_SYS(request_key),
		SCMP_SYS(bpf),
		SCMP_SYS(perf_event_open),
		SCMP_SYS(userfaultfd),
		SCMP_SYS(unshare),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
		?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1)
		?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
		?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0));

	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(refused); i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused[i], 0);
	status = status ?: seccomp_load(filter);
	seccomp_release(filter);
	errno = -status;
	return status;
}

int confinement__enter(const struct confinement *inside, uid_t user, gid_t group,
		       struct error *error)
{
	const char *failed = NULL;

	umask(022);
	if (user && map_ids(user, group))
		failed = "its user";
	else if (make_root(inside))
		failed = "its files";
	else if (set_limit(RLIMIT_AS, SANDBOX_MEMORY_BYTES) || set_limit(RLIMIT_CORE, 0) ||
		 set_limit(RLIMIT_NOFILE, MAX_DESCRIPTORS) || set_limit(RLIMIT_NPROC, MAX_THREADS))
		failed = "its limits";
	else if (drop_privileges(!user))
		failed = "its loss of privileges";
	else if (filter_calls())
		failed = "its filter of system calls";
	return failed ? error__system(error, -errno, "cannot make the sandbox, for %s", failed) : 0;
}
