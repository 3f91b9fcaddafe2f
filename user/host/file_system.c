#include "host/file_system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/timed_call.h"

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e
#define TYPE_BYTES 32

/* The local ones that have no block device of their own. */
static const struct {
	const char *name;
	uint32_t magic;
} local_types[] = {
	{ "overlay", OVERLAYFS_SUPER_MAGIC },
	{ "btrfs", BTRFS_SUPER_MAGIC },
	{ "tmpfs", TMPFS_MAGIC },
	{ "rootfs", RAMFS_MAGIC },
	{ "ramfs", RAMFS_MAGIC },
	{ "hugetlbfs", HUGETLBFS_MAGIC },
	{ "zfs", ZFS_MAGIC },
	{ "bcachefs", BCACHEFS_MAGIC },
};

static int cached_status(int fd, struct statx *status)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_MNT_ID,
		     status);
}

int file_system__status(int fd, struct stat *status)
{
	struct statx cached;

	if (cached_status(fd, &cached))
		return -1;
	*status = (struct stat){ .st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor),
				 .st_ino = cached.stx_ino,
				 .st_mode = cached.stx_mode,
				 .st_nlink = cached.stx_nlink,
				 .st_size = (off_t)cached.stx_size,
				 .st_mtim = { cached.stx_mtime.tv_sec, cached.stx_mtime.tv_nsec } };
	return 0;
}

/* "36 35 98:0 / /mnt rw,noatime master:1 - ext4 /dev/root rw" */
static bool find_type(pid_t pid, uint64_t mount, char type[TYPE_BYTES])
{
	__cleanup(cleanup_free) char *path =
		xasprintf("/proc/%d/mountinfo", proc__live_thread(pid));
	__cleanup(cleanup_free) char *line = NULL;
	__cleanup(cleanup_file) FILE *mounts = fopen(path, "re");
	size_t capacity = 0;

	while (mounts && getline(&line, &capacity, mounts) > 0)
		if (strtoull(line, NULL, 10) == mount)
			return sscanf(strstr(line, " - ") ?: "", " - %31[^ .]", type) == 1;
	return false;
}

static int ask_if_local(const struct timed_call *call)
{
	struct statfs facts;

	if (fstatfs(call->fd, &facts))
		return -errno;
	for (size_t i = 0; i < ARRAY_SIZE(local_types); i++)
		if ((uint32_t)facts.f_type == local_types[i].magic)
			return TIMED_CALL_DONE;
	return -EREMOTE;
}

bool file_system__is_local(pid_t pid, int fd, const char *warning)
{
	struct timed_call call = { .work = ask_if_local, .fd = fd, .warning = warning };
	char type[TYPE_BYTES];
	struct statx status;
	bool is_listed;

	if (cached_status(fd, &status))
		return false;
	is_listed = find_type(pid, status.stx_mnt_id, type) ||
		    find_type(getpid(), status.stx_mnt_id, type);
	if (status.stx_dev_major)
		return !is_listed || strcmp(type, "fuseblk") != 0;
	for (size_t i = 0; is_listed && i < ARRAY_SIZE(local_types); i++)
		if (strcmp(type, local_types[i].name) == 0)
			return true;
	/* A mount is not listed once it is detached, or from outside a process's root. */
	call.device = makedev(0, status.stx_dev_minor);
	return !is_listed && timed_call__run(&call) == TIMED_CALL_DONE;
}
