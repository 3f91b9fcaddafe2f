#include "history/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/escape.h"
#include "util/files/invoker.h"
#include "util/files/output_file.h"
#include "util/files/privacy.h"
#include "util/log.h"

#define EXTENSION ".yml"
#define LOAN_VARIABLE "RBLOUPE_HISTORY_LOCK"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

int store__check_name(const char *name, struct error *error)
{
	__cleanup(cleanup_free) char *printable = escape__printable_copy(name, strlen(name));

	if (strlen(name) > MAX_HISTORY_NAME)
		return error__set(error, -EINVAL, "a name can have at most %d bytes",
				  MAX_HISTORY_NAME);
	if (name[0] && name[0] != '.' && !strpbrk(name, "/\\") && strcmp(printable, name) == 0)
		return 0;
	error__set(error, -EINVAL, "\"%s\" cannot be a name", name);
	return error__cure(error,
			   "It becomes a file's name, so it must be printable, with no slash and "
			   "no dot at its start.");
}

/* Which folder it is, however it was named. */
static char *identity_of(const struct store *store)
{
	struct stat facts = { 0 };

	fstat(store->folder, &facts);
	return xasprintf("%llu:%llu", (unsigned long long)facts.st_dev,
			 (unsigned long long)facts.st_ino);
}

void store__lend(const struct store *store)
{
	__cleanup(cleanup_free) char *identity = identity_of(store);

	setenv(LOAN_VARIABLE, identity, true);
}

static int lock(const struct store *store)
{
	__cleanup(cleanup_free) char *identity = identity_of(store);

	if (flock(store->folder, LOCK_EX | LOCK_NB) == 0 ||
	    strcmp(getenv(LOAN_VARIABLE) ?: "", identity) == 0)
		return 0;
	log__info("Waiting for another program to be done with %s", store->path);
	return flock(store->folder, LOCK_EX);
}

int store__open(struct store *store, const char *path, bool create, struct error *error)
{
	int status = create ? invoker__make_folder(AT_FDCWD, path) : 0;

	*store = (struct store){ path, status ? -1 : open(path, FOLDER_FLAGS) };
	if (status == 0 && store->folder >= 0 && lock(store) == 0)
		return 0;
	status = error__system(error, status ?: -errno, "cannot open the history in %s", path);
	if (create && status == -ENOENT)
		error__cure(error, "Create the folder above it first.");
	return status;
}

void store__close(struct store *store)
{
	cleanup_fd(&store->folder);
}

char *series_id__path(const struct series_id *id)
{
	return xasprintf("%s-stats/%s" EXTENSION, id->jit, id->name);
}

char *series_id__report_path(const struct series_id *id, history_date date)
{
	return xasprintf(REPORTS_FOLDER "/%u/%s_%s.txt", date, id->name, id->jit);
}

char *series_id__archive_path(const struct series_id *id, history_date date)
{
	return xasprintf(REPORTS_FOLDER "/archive/%u/%s_%s.txt.gz", date / 100, id->name, id->jit);
}

/* The folder that a file is in, or a negative errno. */
static int open_parent(const struct store *store, const char *inner, bool create)
{
	int folder = openat(store->folder, ".", FOLDER_FLAGS);

	for (const char *slash; folder >= 0 && (slash = strchr(inner, '/')); inner = slash + 1) {
		__cleanup(cleanup_free) char *name = xstrndup(inner, slash - inner);
		__cleanup(cleanup_fd) int parent = folder;
		int status = create ? invoker__make_folder(parent, name) : 0;

		folder = status ?: openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
		if (!status && folder < 0)
			return -errno;
	}
	return folder;
}

static int fail(const struct store *store, const char *action, const char *inner, int status,
		struct error *error)
{
	if (status != -ELOOP && status != -ENOTDIR)
		return error__system(error, status, "cannot %s %s/%s", action, store->path, inner);
	error__set(error, status, "cannot %s %s/%s: it is not a plain file in plain folders",
		   action, store->path, inner);
	return error__cure(error, "A history follows no link, since one could lead out of it.");
}

/* 0 for a plain file, -ENOENT for none, and -ELOOP for anything else. */
static int look(int folder, const char *inner, struct stat *status)
{
	if (folder < 0)
		return folder;
	if (fstatat(folder, basename(inner), status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	return S_ISREG(status->st_mode) ? 0 : -ELOOP;
}

bool store__has(const struct store *store, const char *inner)
{
	struct stat status;

	return fstatat(store->folder, inner, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode);
}

int store__read(const struct store *store, const char *inner, size_t max_bytes,
		struct buffer *bytes, struct error *error)
{
	__cleanup(cleanup_fd) int folder = open_parent(store, inner, false);
	__cleanup(cleanup_fd) int fd = -1;
	struct stat facts = { 0 };
	int status = look(folder, inner, &facts);
	char part[1 << 16];
	ssize_t length = 0;

	if (status)
		return status == -ENOENT ? 0 : fail(store, "read", inner, status, error);
	fd = openat(folder, basename(inner), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	privacy__inherit(fd);
	while ((size_t)facts.st_size <= max_bytes && bytes->length <= max_bytes &&
	       (length = read(fd, part, sizeof(part))) > 0)
		buffer__append(bytes, part, length);
	if ((size_t)facts.st_size > max_bytes || bytes->length > max_bytes)
		return error__set(error, -EFBIG, "%s/%s is larger than %zu MiB", store->path, inner,
				  max_bytes >> 20);
	return length < 0 ? fail(store, "read", inner, fd < 0 ? -EACCES : -errno, error) : 0;
}

int store__write(const struct store *store, const char *inner, const void *bytes, size_t length,
		 struct error *error)
{
	__cleanup(cleanup_fd) int folder = open_parent(store, inner, true);
	__cleanup(cleanup_free) char *path = xasprintf("%s/%s", store->path, inner);
	struct output_file *file;
	struct stat facts;
	int status = look(folder, inner, &facts);

	if (status && (status != -ENOENT || folder < 0))
		return fail(store, "write", inner, status, error);
	status = output_file__open(&file, path, 0, error);
	if (status)
		return status;
	fwrite(bytes, 1, length, output_file__stream(file));
	return output_file__commit(file, error);
}

/* The first of the folders on the way that is missing. The caller frees it. */
static char *first_missing(const struct store *store, const char *inner)
{
	char *path = xasprintf("%s/%s", store->path, inner);

	for (char *slash = path + strlen(store->path); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (access(path, F_OK))
			break;
		*slash = '/';
	}
	return path;
}

int store__check_write(const struct store *store, const char *inner, struct error *error)
{
	__cleanup(cleanup_fd) int folder = open_parent(store, inner, false);
	__cleanup(cleanup_free) char *path = first_missing(store, inner);
	struct stat facts;
	int status = look(folder, inner, &facts);

	if (status && status != -ENOENT)
		return fail(store, "write", inner, status, error);
	return (folder < 0 ? output_file__check_folder : output_file__check)(path, error);
}

int store__remove(const struct store *store, const char *inner, struct error *error)
{
	__cleanup(cleanup_fd) int folder = open_parent(store, inner, false);
	__cleanup(cleanup_free) char *parent = xstrndup(inner, basename(inner) - inner);

	if (folder < 0 || unlinkat(folder, basename(inner), 0))
		return fail(store, "remove", inner, folder < 0 ? folder : -errno, error);
	unlinkat(store->folder, parent, AT_REMOVEDIR);
	return 0;
}

int store__load(const struct store *store, const struct series_id *id, struct series *series,
		struct error *error)
{
	__cleanup(cleanup_free) char *inner = series_id__path(id);
	__cleanup(cleanup_free) char *path = xasprintf("%s/%s", store->path, inner);
	__cleanup(buffer__free) struct buffer bytes = { 0 };

	return store__read(store, inner, MAX_SERIES_BYTES, &bytes, error)
		       ?: series__parse(series, buffer__string(&bytes), bytes.length, path, error);
}

static int list_folder(const struct store *store, const char *jit, const char *wanted,
		       struct series_ids *ids, struct error *error)
{
	__cleanup(cleanup_free) char *inner = xasprintf("%s-stats/", jit);
	int folder = open_parent(store, inner, false);
	DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	struct error ignored;

	if (!listing)
		return folder == -ENOENT
			       ? 0
			       : fail(store, "read", inner, folder < 0 ? folder : -errno, error);
	for (const struct dirent *file; (file = readdir(listing));) {
		const char *dot = strrchr(file->d_name, '.');
		struct series_id id = { .jit = jit };

		if (!dot || strcmp(dot, EXTENSION) != 0 || dot - file->d_name > MAX_HISTORY_NAME)
			continue;
		memcpy(id.name, file->d_name, dot - file->d_name);
		if (store__check_name(id.name, &ignored) == 0 &&
		    (!wanted || strcmp(wanted, id.name) == 0))
			ARRAY_PUSH(ids->items, ids->count, ids->capacity, id);
	}
	closedir(listing);
	return 0;
}

static int by_name(const void *a, const void *b)
{
	const struct series_id *one = a, *other = b;

	return strcmp(one->name, other->name) ?: strcmp(one->jit, other->jit);
}

int store__list(const struct store *store, const char *name, struct series_ids *ids,
		struct error *error)
{
	int status = list_folder(store, "yjit", name, ids, error)
			     ?: list_folder(store, "zjit", name, ids, error);

	if (status == 0 && !ids->count) {
		error__set(error, -ENOENT, "%s has no history%s%s", store->path, name ? " of " : "",
			   name ?: "");
		return error__cure(
			error,
			"Give its folder with --dir, or start one with `rbloupe history add`.");
	}
	if (status == 0)
		SORT(ids->items, ids->count, by_name);
	return status;
}

void series_ids__free(struct series_ids *ids)
{
	free(ids->items);
}
