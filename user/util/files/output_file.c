#include "util/files/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/files/destination.h"
#include "util/files/invoker.h"
#include "util/files/privacy.h"
#include "util/log.h"
#include "util/out_of_memory.h"

struct output_file {
	char *path;
	unsigned int flags;
	struct destination destination;
	char temporary[32]; /* its name until it is renamed; empty if it is written in place */
	bool held;
	int fd;
	FILE *stream;
	int failure; /* the first negative errno, which stdio would forget */
	struct rescue rescue;
};

static int fail(const struct output_file *file, int code, struct error *error)
{
	if (file->destination.planted) {
		error__set(error, code, "cannot write %s: \"%s\" is another user's link or FIFO",
			   file->path, file->destination.name);
		return error__cure(error, "Name the real file, or choose another folder.");
	}
	error__system(error, code, "cannot write %s",
		      output_file__is_stdout(file->path) ? "to stdout" : file->path);
	if (code == -ENOSPC || code == -EDQUOT)
		error__cure(error, "Free some space, or choose another disk.");
	else if (code == -ENOENT && *file->path)
		error__cure(error, "Create its folder first.");
	else if (code == -EROFS || code == -EACCES)
		error__cure(error, "Choose a place that you can write to.");
	else if (code == -EISDIR)
		error__cure(error, "Give the name of a file.");
	else if (code == -EBUSY)
		error__cure(error, "A file that is a mount cannot be replaced. Mount its folder.");
	else if (code == -EPERM)
		error__cure(error, "It may not be replaced: see its owner, and `lsattr`.");
	return code;
}

static ssize_t write_all(void *context, const char *bytes, size_t length)
{
	struct output_file *file = context;
	size_t done = 0;

	while (done < length && !file->failure) {
		ssize_t written = write(file->fd, bytes + done, length - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			file->failure = -errno;
	}
	return (ssize_t)done;
}

static bool is_same_node(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_replaced(const struct destination *destination)
{
	return !destination->exists ||
	       (S_ISREG(destination->status.st_mode) && !destination->by_kernel);
}

static int open_in_place(struct output_file *file)
{
	const struct destination *at = &file->destination;
	int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | (at->by_kernel ? 0 : O_NOFOLLOW);
	struct stat opened;

	file->fd = openat(at->folder, at->name, flags);
	if (file->fd < 0 || fstat(file->fd, &opened))
		return -errno;
	/* Someone may have swapped the name for another file since it was checked. */
	return is_same_node(&opened, &at->status) ? 0 : -ESTALE;
}

static void set_readers(const struct output_file *file, uid_t owner)
{
	const struct destination *at = &file->destination;
	__cleanup(cleanup_fd) int replaced = -1;

	if (!at->exists) {
		privacy__apply(file->fd);
		return;
	}
	replaced = openat(at->folder, at->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	(at->status.st_uid == owner ? privacy__copy : privacy__apply_within)(file->fd, replaced);
}

/* This fails on filesystems without owners, such as FAT, where the file is still of use. */
static void hand_over(const struct output_file *file)
{
	struct invoker invoker = invoker__get();

	if (invoker.through_sudo && fchown(file->fd, invoker.uid, invoker.gid))
		log__warning("%s stays root's: %s", file->path, strerror(errno));
	if (!(file->flags & OUTPUT_FILE_PRIVATE))
		set_readers(file, invoker.uid);
}

static int open_temporary(struct output_file *file)
{
	uint64_t random;
	char name[sizeof(file->temporary)];

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	snprintf(name, sizeof(name), ".rbloupe-%016" PRIx64, random);
	file->fd = openat(file->destination.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  0600);
	if (file->fd < 0)
		return -errno;
	memcpy(file->temporary, name, sizeof(name));
	hand_over(file);
	return 0;
}

/* With `only_check`, a FIFO is not opened: its reader would take the close for the end. */
static int open_descriptor(struct output_file *file, bool only_check)
{
	struct destination *at = &file->destination;
	int result;

	if (output_file__is_stdout(file->path)) {
		fflush(stdout);
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		if (file->fd < 0)
			return -errno;
		return (fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? -EBADF : 0;
	}
	result = destination__resolve(at, file->path);
	if (result)
		return result;
	if (at->exists && faccessat(at->folder, at->name, W_OK, AT_EACCESS))
		return -errno;
	if (is_replaced(at))
		return destination__check_rename(at) ?: open_temporary(file);
	return only_check && S_ISFIFO(at->status.st_mode) ? 0 : open_in_place(file);
}

static void remove_temporary(void *context)
{
	const struct output_file *file = context;

	if (file->temporary[0])
		unlinkat(file->destination.folder, file->temporary, 0);
}

static struct output_file *new_file(const char *path, unsigned int flags)
{
	struct output_file *file = xcalloc(1, sizeof(*file));

	file->path = xstrdup(path);
	file->flags = flags;
	file->fd = file->destination.folder = -1;
	file->rescue = (struct rescue){ .save = remove_temporary, .context = file };
	rescue__add(&file->rescue);
	return file;
}

int output_file__open(struct output_file **opened, const char *path, unsigned int flags,
		      struct error *error)
{
	struct output_file *file = new_file(path, flags);
	int result = open_descriptor(file, false);

	if (result == 0) {
		file->stream =
			fopencookie(file, "w", (cookie_io_functions_t){ .write = write_all });
		result = file->stream ? 0 : -ENOMEM;
	}
	if (result) {
		fail(file, result, error);
		output_file__discard(file);
		file = NULL;
	}
	*opened = file;
	return result;
}

/* A full disk has room for an empty file. */
static int check_room(const struct output_file *file)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == 0)
		return -EFBIG;
	return write(file->fd, "", 1) < 0 ? -errno : 0;
}

int output_file__check(const char *path, struct error *error)
{
	struct output_file *file = new_file(path, 0);
	int result = open_descriptor(file, true);

	if (result == 0 && file->temporary[0])
		result = check_room(file);
	if (result)
		fail(file, result, error);
	output_file__discard(file);
	return result;
}

int output_file__check_folder(const char *path, struct error *error)
{
	__cleanup(cleanup_free) char *trial = xasprintf("%s/.rbloupe-trial", path);
	char *end = trial + strlen(path);
	struct stat status;
	struct error cause;
	int result;

	while (end > trial + 1 && end[-1] == '/')
		end--;
	/* One that is still to be made needs what a file of its name would. */
	*end = '\0';
	if (lstat(trial, &status) == 0)
		*end = '/';
	result = output_file__check(trial, &cause);
	if (result == 0)
		return 0;
	error__system(error, result, "cannot %s the folder %s", *end ? "write in" : "make", path);
	return error__cure(error, "%s",
			   result == -ENOENT && !*end ? "Create the folder above it first."
						      : cause.cure);
}

bool output_file__is_terminal(const char *path)
{
	struct output_file *file;
	struct stat status;
	bool is_terminal;

	if (output_file__is_stdout(path))
		return isatty(STDOUT_FILENO);
	if (stat(path, &status) || !S_ISCHR(status.st_mode))
		return false;
	file = new_file(path, 0);
	is_terminal = open_descriptor(file, false) == 0 && isatty(file->fd);
	output_file__discard(file);
	return is_terminal;
}

FILE *output_file__stream(const struct output_file *file)
{
	return file->stream;
}

const char *output_file__name(const struct output_file *file)
{
	return file->temporary[0] || output_file__is_stdout(file->path) ? NULL : file->path;
}

void output_file__hold(struct output_file *file, bool held)
{
	file->held = held;
}

static void take_name(struct output_file *file)
{
	const struct destination *at = &file->destination;

	if (file->failure || file->held || !file->temporary[0])
		return;
	if (renameat(at->folder, file->temporary, at->folder, at->name)) {
		file->failure = -errno;
		return;
	}
	file->temporary[0] = '\0';
}

int output_file__flush(struct output_file *file, struct error *error)
{
	fflush(file->stream);
	if (file->flags & OUTPUT_FILE_LIVE)
		take_name(file);
	return file->failure ? fail(file, file->failure, error) : 0;
}

int output_file__commit(struct output_file *file, struct error *error)
{
	int result;

	fflush(file->stream);
	/* Network filesystems report a full disk only when the descriptor is closed. */
	if (close(file->fd) && !file->failure)
		file->failure = -errno;
	file->fd = -1;
	take_name(file);
	result = file->failure ? fail(file, file->failure, error) : 0;
	output_file__discard(file);
	return result;
}

void output_file__discard(struct output_file *file)
{
	if (!file)
		return;
	cleanup_file(&file->stream);
	cleanup_fd(&file->fd);
	remove_temporary(file);
	rescue__remove(&file->rescue);
	destination__release(&file->destination);
	free(file->path);
	free(file);
}

bool output_file__is_same(const char *path, const char *other)
{
	__cleanup(destination__release) struct destination one = { .folder = -1 };
	__cleanup(destination__release) struct destination two = { .folder = -1 };
	struct stat first, second;

	if (output_file__is_stdout(path) || output_file__is_stdout(other) ||
	    destination__resolve(&one, path))
		return false;
	if (one.exists)
		return S_ISREG(one.status.st_mode) && stat(other, &second) == 0 &&
		       is_same_node(&one.status, &second);
	return destination__resolve(&two, other) == 0 && strcmp(one.name, two.name) == 0 &&
	       fstat(one.folder, &first) == 0 && fstat(two.folder, &second) == 0 &&
	       is_same_node(&first, &second);
}

char *output_file__path_of_stdout(void)
{
	struct stat status;

	/* One that has something in it is a log of more than this output. */
	if (fstat(STDOUT_FILENO, &status) || !S_ISREG(status.st_mode) || status.st_size)
		return NULL;
	return realpath("/proc/self/fd/1", NULL);
}
