#include "host/containers/state_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/text.h"

static int open_inside(int root, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

bool state_file__stat(int root, const char *path, struct stat *status)
{
	__cleanup(cleanup_fd) int handle = open_inside(root, path, O_PATH);

	return handle >= 0 && fstat(handle, status) == 0;
}

/* A user's link must not make root read a file that is not that user's. */
static int open_path(int root, const char *path)
{
	int handle = open_inside(root, path, O_PATH | O_NOFOLLOW);
	struct stat link = { .st_uid = (uid_t)-1 }, file;

	if (handle < 0 || (fstat(handle, &link) == 0 && !S_ISLNK(link.st_mode)))
		return handle;
	close(handle);
	handle = open_inside(root, path, O_PATH);
	if (handle >= 0 && (fstat(handle, &file) || (link.st_uid && link.st_uid != file.st_uid)))
		cleanup_fd(&handle);
	return handle;
}

/* Merely opening a device can act on it, so the file is looked at through O_PATH first. */
static int open_regular(int root, const char *path, size_t *size)
{
	__cleanup(cleanup_fd) int handle = open_path(root, path);
	struct stat status;

	/* The files of /proc that block their reader claim to be empty. */
	if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size <= 0 || status.st_size > MAX_STATE_FILE_BYTES)
		return -1;
	*size = (size_t)status.st_size;
	/* Without O_NONBLOCK, a lease on the file would hold up the open. */
	return open(words__format("/proc/self/fd/%d", handle).text,
		    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *state_file__read(int root, const char *path)
{
	size_t size = 0;
	__cleanup(cleanup_fd) int fd = open_regular(root, path, &size);
	char *text;

	if (fd < 0)
		return NULL;
	text = xcalloc(size + 1, 1);
	if (read(fd, text, size) != (ssize_t)size) {
		free(text);
		return NULL;
	}
	return text;
}

json_t *state_file__json(int root, const char *format, ...)
{
	static const char byte_order_mark[] = "\xEF\xBB\xBF";
	__cleanup(cleanup_free) char *text = NULL;
	char path[PATH_MAX];
	va_list arguments;
	size_t skip;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(path))
		return NULL;
	text = state_file__read(root, path);
	if (!text)
		return NULL;
	skip = strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
	/* An unlimited resource is written as 2^64 - 1, which overflows jansson's integers. */
	return json_loads(text + skip, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

const char *state_file__string(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));

	return value ? value : "";
}

bool state_file__search(int root, const char *folder,
			bool (*visit)(const char *folder, const char *name, void *context),
			void *context)
{
	int fd = open_inside(root, folder, O_RDONLY | O_DIRECTORY);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	bool found = false;

	if (!entries) {
		cleanup_fd(&fd);
		return false;
	}
	for (int i = 0; !found && i < MAX_STATE_FOLDER_ENTRIES; i++) {
		const struct dirent *entry = readdir(entries);

		if (!entry)
			break;
		found = entry->d_name[0] != '.' && visit(folder, entry->d_name, context);
	}
	closedir(entries);
	return found;
}
