#include "util/files/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/files/invoker.h"

#define MAX_LINKS 40 /* MAXSYMLINKS in the kernel */

struct path_walk {
	struct destination *at;
	char *path;
	const char *rest; /* the part of `path` still to walk */
	int links;
};

static int enter(struct destination *at, const char *name, int flags)
{
	int folder = openat(at->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return -errno;
	cleanup_fd(&at->folder);
	at->folder = folder;
	return 0;
}

static bool is_planted(const struct destination *at)
{
	uid_t owner = at->status.st_uid;
	bool link = S_ISLNK(at->status.st_mode);
	struct stat folder;

	if (!link && !S_ISFIFO(at->status.st_mode))
		return false;
	if (owner == 0 || owner == invoker__get().uid)
		return false;
	if (link && geteuid() == 0)
		return true;
	return fstat(at->folder, &folder) != 0 || (folder.st_mode & S_IWOTH);
}

static bool is_in_proc(const struct destination *at)
{
	struct statfs filesystem;

	return fstatfs(at->folder, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Reads the link through its descriptor, so that it is the link whose owner was checked. */
static int splice_link(struct path_walk *walk, int link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	char *path;

	if (length < 0)
		return -errno;
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	path = xasprintf("%.*s%s", (int)length, target, walk->rest);
	free(walk->path);
	walk->rest = walk->path = path;
	return path[0] == '/' ? enter(walk->at, "/", 0) : 0;
}

/* Takes the name that was just cut from the path. Returns 1 once it is the last. */
static int step(struct path_walk *walk)
{
	struct destination *at = walk->at;
	__cleanup(cleanup_fd) int node =
		openat(at->folder, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	bool last = !*walk->rest;

	at->exists = node >= 0;
	if (!at->exists)
		return errno == ENOENT && last ? 1 : -errno;
	if (fstat(node, &at->status))
		return -errno;
	at->planted = is_planted(at);
	if (at->planted)
		return -EACCES;
	if (!S_ISLNK(at->status.st_mode))
		return last ? 1 : enter(at, at->name, O_NOFOLLOW);
	if (!is_in_proc(at))
		return splice_link(walk, node);
	if (!last)
		return enter(at, at->name, 0);
	at->by_kernel = true;
	return fstatat(at->folder, at->name, &at->status, 0) ? -errno : 1;
}

static int cut_name(struct path_walk *walk)
{
	const char *name = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(name, "/");

	if (length == 0)
		return -EISDIR;
	if (length > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(walk->at->name, name, length);
	walk->at->name[length] = '\0';
	walk->rest = name + length;
	return 0;
}

int destination__resolve(struct destination *destination, const char *path)
{
	struct path_walk walk = { .at = destination, .rest = path };
	int result;

	*destination = (struct destination){ .folder = AT_FDCWD };
	result = *path ? enter(destination, path[0] == '/' ? "/" : ".", 0) : -ENOENT;
	while (result == 0) {
		result = cut_name(&walk);
		if (result == 0)
			result = step(&walk);
	}
	free(walk.path);
	if (result < 0)
		return result;
	return destination->exists && S_ISDIR(destination->status.st_mode) ? -EISDIR : 0;
}

static uint64_t attributes_of(const struct destination *at, const char *name)
{
	struct statx facts;

	return statx(at->folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0, &facts)
		       ? 0
		       : facts.stx_attributes;
}

static bool is_kept_by_sticky_folder(const struct destination *at)
{
	struct stat folder;
	uid_t self = geteuid();

	return self != 0 && at->status.st_uid != self && fstat(at->folder, &folder) == 0 &&
	       (folder.st_mode & S_ISVTX) && folder.st_uid != self;
}

int destination__check_rename(const struct destination *destination)
{
	uint64_t own = destination->exists ? attributes_of(destination, destination->name) : 0;

	if (own & STATX_ATTR_MOUNT_ROOT)
		return -EBUSY;
	if (((own | attributes_of(destination, "")) & STATX_ATTR_APPEND) ||
	    (destination->exists && is_kept_by_sticky_folder(destination)))
		return -EPERM;
	return 0;
}

void destination__release(struct destination *destination)
{
	cleanup_fd(&destination->folder);
}
