#include "recompile/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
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
#define MAX_THREADS 4096 /* under root, with those that nobody has elsewhere */
#define X32_CALLS 0x40000000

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
	__cleanup(cleanup_free) char *inside = xasprintf(ROOT "%s", path);
	struct mount_attr change = { .attr_set = attributes | MOUNT_ATTR_NOSUID };
	struct stat status;

	if (path[0] != '/' || stat(path, &status) || access(inside, F_OK) == 0)
		return 0;
	return make_place(inside, S_ISDIR(status.st_mode)) ||
	       mount(path, inside, NULL, MS_BIND | MS_REC, NULL) ||
	       mount_setattr(AT_FDCWD, inside, AT_RECURSIVE, &change, sizeof(change));
}

static int mount_new(const char *type, const char *path, const char *options)
{
	return mkdir(path, 0755) ||
	       mount(type, path, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options);
}

static int make_root(const struct sandbox_request *request)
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
	for (size_t i = 0; !failed && i < request->path_count; i++)
		failed = show(request->paths[i], read_only);
	return failed ||
	       write_file(ROOT SANDBOX_SCRIPT, request->script->bytes, request->script->length) ||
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

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define GIVE(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define REFUSE(call, code) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), GIVE(SECCOMP_RET_ERRNO | (code))

/*
 * It stays one process, with no socket and no memory beside its own, so that the limits are on all
 * of it. The C library makes threads with clone when clone3 seems not to exist.
 */
static int filter_calls(void)
{
	struct sock_filter code[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
		GIVE(SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, X32_CALLS, 0, 1),
		GIVE(SECCOMP_RET_KILL_PROCESS),
		REFUSE(clone3, ENOSYS),
		REFUSE(fork, EPERM),
		REFUSE(vfork, EPERM),
		REFUSE(socket, EPERM),
		REFUSE(socketpair, EPERM),
		REFUSE(io_uring_setup, EPERM),
		REFUSE(memfd_create, EPERM),
		REFUSE(memfd_secret, EPERM),
		REFUSE(shmget, EPERM),
		REFUSE(msgget, EPERM),
		REFUSE(semget, EPERM),
		REFUSE(add_key, EPERM),
		REFUSE(keyctl, EPERM),
		REFUSE(request_key, EPERM),
		REFUSE(bpf, EPERM),
		REFUSE(perf_event_open, EPERM),
		REFUSE(userfaultfd, EPERM),
		REFUSE(unshare, EPERM),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
		LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0),
		GIVE(SECCOMP_RET_ERRNO | EPERM),
		GIVE(SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(code), code });
}

int confinement__enter(const struct sandbox_request *request, uid_t user, gid_t group,
		       struct error *error)
{
	const char *failed = NULL;

	umask(022);
	if (user && map_ids(user, group))
		failed = "its user";
	else if (make_root(request))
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
