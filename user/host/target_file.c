#include "host/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/file_system.h"
#include "host/timed_call.h"
#include "util/text.h"

#define MAX_COPY_BYTES (256 << 20)
#define COPY_STEP_BYTES (128 << 10)

struct copy_request {
	bool (*is_wanted)(int fd);
};

bool target_file__is_named_like_ruby(const char *path)
{
	const char *name = basename(path);

	return strncmp(name, "ruby", 4) == 0 || strncmp(name, "libruby", 7) == 0;
}

static char *warning_for(const char *path)
{
	if (target_file__is_named_like_ruby(path))
		return NULL;
	return xasprintf("cannot read %s: its file system does not answer. Its files are passed "
			 "over until it does.",
			 path);
}

/* Takes over `path_fd`, an O_PATH one. */
static int hold(pid_t pid, int path_fd, const char *path)
{
	__cleanup(cleanup_free) char *warning = warning_for(path);
	struct stat status;

	if (path_fd < 0)
		return path_fd;
	if (file_system__status(path_fd, &status) || !S_ISREG(status.st_mode)) {
		close(path_fd);
		return -ENOEXEC;
	}
	return file_system__is_local(pid, path_fd, warning) ? proc__reopen_regular(path_fd)
							    : path_fd;
}

static int look_up(int root, const char *path, uint64_t resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static int look_up_slowly(const struct timed_call *call)
{
	return look_up(call->fd, call->context, 0);
}

static int find_path(int root, const char *path, uint64_t device)
{
	__cleanup(cleanup_free) char *warning = warning_for(path);
	int fd = look_up(root, path, RESOLVE_CACHED);

	if (fd != -EAGAIN)
		return fd;
	return timed_call__run(&(struct timed_call){ .work = look_up_slowly,
						     .fd = root,
						     .context = path,
						     .device = device,
						     .warning = warning });
}

/* Without the privilege for map_files, the path will do if it still names the same file. */
static int find_in_root(pid_t pid, const struct mapping *mapping)
{
	__cleanup(cleanup_fd) int root = proc__open(pid, "root", O_PATH | O_DIRECTORY);
	int fd = root < 0 ? root : find_path(root, mapping->path, mapping->device);
	struct stat status;

	if (fd == -ETIMEDOUT ||
	    (fd >= 0 && file_system__status(fd, &status) == 0 && status.st_ino == mapping->inode))
		return fd;
	cleanup_fd(&fd);
	return -EPERM;
}

int target_file__hold_mapped(pid_t pid, const struct mapping *mapping)
{
	struct words name = words__format("map_files/%lx-%lx", mapping->start, mapping->end);
	int fd = proc__open(pid, name.text, O_PATH);

	return hold(pid, fd == -EPERM ? find_in_root(pid, mapping) : fd, mapping->path);
}

int target_file__hold_program(pid_t pid)
{
	return hold(pid, proc__open(pid, "exe", O_PATH), "a program");
}

int target_file__hold(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	return hold(getpid(), fd < 0 ? -errno : fd, path);
}

int target_file__hold_in_root(pid_t pid, int root, const char *path)
{
	struct stat status;

	if (file_system__status(root, &status))
		return -EBADF;
	/* What hangs may be any mount on the way, so the root's own device is not blamed. */
	return hold(pid, find_path(root, path, ~status.st_dev), path);
}

bool target_file__is_remote(int held)
{
	return held >= 0 && (fcntl(held, F_GETFL) & O_PATH);
}

static int copy_bytes(int from, int to)
{
	__cleanup(cleanup_free) char *bytes = xcalloc(COPY_STEP_BYTES, 1);
	ssize_t length;

	for (size_t total = 0; (length = read(from, bytes, COPY_STEP_BYTES)) > 0; total += length) {
		if (total + length > MAX_COPY_BYTES || write(to, bytes, length) != length)
			return -EFBIG;
		timed_call__report_progress();
	}
	return length < 0 ? -errno : 0;
}

/* The file is closed before the answer goes, since that too can block. */
static int make_copy(const struct timed_call *call)
{
	const struct copy_request *request = call->context;
	__cleanup(cleanup_fd) int fd = proc__reopen_regular(call->fd);
	int copy;

	if (fd < 0)
		return fd;
	timed_call__report_progress();
	if (request->is_wanted && !request->is_wanted(fd))
		return -ENOEXEC;
	timed_call__report_progress();
	copy = memfd_create("copy", MFD_CLOEXEC);
	return copy < 0 ? -errno : copy_bytes(fd, copy) ?: copy;
}

int target_file__open(int held, const char *path, bool (*is_wanted)(int fd))
{
	__cleanup(cleanup_free) char *warning = warning_for(path);
	struct stat status;
	int fd;

	if (file_system__status(held, &status))
		return -errno;
	if (target_file__is_remote(held))
		return timed_call__run(
			&(struct timed_call){ .work = make_copy,
					      .fd = held,
					      .context = &(struct copy_request){ is_wanted },
					      .device = status.st_dev,
					      .warning = warning });
	if (is_wanted && !is_wanted(held))
		return -ENOEXEC;
	fd = fcntl(held, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}
