#include "util/files/privacy.h"

#include <linux/limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL "system.posix_acl_access"
#define SHARED_BITS (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH)

/* What others than the owner may do. */
struct readers {
	mode_t bits;
	gid_t group; /* matters only if others cannot read */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct readers allowed = { .bits = SHARED_BITS };

static bool is_public(struct readers readers)
{
	return readers.bits & S_IROTH;
}

/* Under an ACL, the group's bits are only a mask. */
static struct readers readers_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !(status.st_mode & S_IRGRP) ||
	    fgetxattr(fd, ACL, NULL, 0) > 0)
		return (struct readers){ 0 };
	return (struct readers){ status.st_mode & SHARED_BITS, status.st_gid };
}

static struct readers in_both(struct readers one, struct readers other)
{
	if (!is_public(one) && !is_public(other) && one.group != other.group)
		return (struct readers){ 0 };
	return (struct readers){ one.bits & other.bits, is_public(one) ? other.group : one.group };
}

static void narrow(struct readers readers)
{
	pthread_mutex_lock(&lock);
	allowed = in_both(allowed, readers);
	pthread_mutex_unlock(&lock);
}

void privacy__inherit(int fd)
{
	narrow(readers_of(fd));
}

void privacy__restrict(void)
{
	narrow((struct readers){ 0 });
}

static mode_t read_umask(void)
{
	mode_t mask = umask(S_IRWXG | S_IRWXO);

	umask(mask);
	return mask;
}

/* Its calls fail on filesystems without owners, such as FAT, where the file is still of use. */
static void open_within(int fd, struct readers readers)
{
	struct stat status;
	mode_t bits;

	pthread_mutex_lock(&lock);
	readers = in_both(allowed, readers);
	bits = readers.bits & ~read_umask();
	pthread_mutex_unlock(&lock);
	if (!bits || fstat(fd, &status) || (!is_public(readers) && fchown(fd, -1, readers.group)))
		return;
	if (S_ISDIR(status.st_mode))
		bits |= (bits & S_IRGRP ? S_IXGRP : 0) | (bits & S_IROTH ? S_IXOTH : 0);
	fchmod(fd, (status.st_mode & (S_ISGID | S_IRWXU)) | bits);
}

void privacy__apply(int fd)
{
	open_within(fd, (struct readers){ .bits = SHARED_BITS });
}

void privacy__apply_within(int fd, int replaced)
{
	open_within(fd, readers_of(replaced));
}

void privacy__copy(int fd, int replaced)
{
	__cleanup(cleanup_free) char *acl = xcalloc(XATTR_SIZE_MAX, 1);
	ssize_t size = fgetxattr(replaced, ACL, acl, XATTR_SIZE_MAX);
	struct stat status;

	if (fstat(replaced, &status))
		return;
	/* Its folder may have given it one. */
	fremovexattr(fd, ACL);
	if (fchown(fd, -1, status.st_gid) && (size > 0 || !is_public(readers_of(replaced))))
		return;
	if (size > 0)
		fsetxattr(fd, ACL, acl, size, 0);
	else
		fchmod(fd, status.st_mode & ACCESSPERMS);
}
