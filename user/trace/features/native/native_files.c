#include "trace/features/native/native_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "trace/features/native/file_symbols.h"
#include "trace/features/native/vdso.h"

#define MAX_FILES 4096
#define MAX_SPARE_FILES 128 /* that no process maps now, kept for the next that does */
#define DELETED_MARK " (deleted)"

struct native_file {
	char *path;
	const char *kind; /* of memory that is no file's */
	int fd;
	struct stat status;
	size_t holders;
	uint64_t serial;
	struct file_table table;
	pid_t pid; /* that had it first */
	int root;  /* of that process, until the symbols are read: a debug file may be there */
	bool read;
	struct symbols symbols; /* by offset in the file */
};

static void free_file(struct native_file *file)
{
	cleanup_fd(&file->fd);
	cleanup_fd(&file->root);
	symbols__free(&file->symbols);
	free(file->path);
	free(file);
}

void native_files__free(struct native_files *files)
{
	while (files->count)
		free_file(files->items[--files->count]);
	free(files->items);
}

/* An open descriptor keeps the inode's number from being used again. */
static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool native_files__drop_spare(struct native_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		if (files->items[i]->holders)
			continue;
		free_file(files->items[i]);
		memmove(&files->items[i], &files->items[i + 1],
			(--files->count - i) * sizeof(*files->items));
		return true;
	}
	return false;
}

static void make_room(struct native_files *files)
{
	size_t spare = 0;

	for (size_t i = 0; i < files->count; i++)
		spare += !files->items[i]->holders;
	if (spare >= MAX_SPARE_FILES || files->count == MAX_FILES)
		native_files__drop_spare(files);
}

static struct native_file *hold(struct native_files *files, int fd, const char *path,
				const char *kind)
{
	struct stat status = { 0 };
	struct native_file *file;

	if (fd >= 0 && file_system__status(fd, &status))
		return NULL;
	for (size_t i = 0; i < files->count; i++) {
		file = files->items[i];
		if (is_same(&file->status, &status) && file->kind == kind &&
		    strcmp(file->path, path) == 0) {
			file->holders++;
			return file;
		}
	}
	make_room(files);
	if (files->count == MAX_FILES)
		return NULL;
	file = xcalloc(1, sizeof(*file));
	*file = (struct native_file){ .path = xstrdup(path),
				      .kind = kind,
				      .fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0),
				      .status = status,
				      .holders = 1,
				      .serial = ++files->serials,
				      .root = -1 };
	ARRAY_PUSH(files->items, files->count, files->capacity, file);
	return file;
}

struct native_file *native_files__hold_open(struct native_files *files, int fd, const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED_MARK);
	bool deleted = length > mark && strcmp(path + length - mark, DELETED_MARK) == 0;
	__cleanup(cleanup_free) char *name = xstrndup(path, deleted ? length - mark : length);

	return hold(files, fd, name, NULL);
}

/* The mapping may have been replaced since it was reported, even by another program's. */
static int open_mapping(pid_t pid, const struct mapping *mapping)
{
	int fd = target_file__hold_mapped(pid, mapping);
	struct stat status;

	if (fd >= 0 && (file_system__status(fd, &status) || status.st_ino != mapping->inode))
		cleanup_fd(&fd);
	return fd;
}

static struct native_file *hold_mapped(struct native_files *files, pid_t pid,
				       const struct mapping *mapping)
{
	__cleanup(cleanup_fd) int fd = open_mapping(pid, mapping);
	struct native_file *file = native_files__hold_open(files, fd, mapping->path);

	if (file && file->fd >= 0 && file->root < 0 && !file->read) {
		file->pid = pid;
		file->root = proc__open(pid, "root", O_PATH | O_DIRECTORY);
	}
	return file;
}

static struct native_file *hold_vdso(struct native_files *files)
{
	struct native_file *file = hold(files, -1, "", "vdso");

	if (file && file->fd < 0)
		file->fd = vdso__copy();
	return file;
}

struct native_file *native_files__hold(struct native_files *files, pid_t pid,
				       const struct mapping *mapping)
{
	if (mapping->inode)
		return hold_mapped(files, pid, mapping);
	if (strcmp(mapping->path, "[vdso]") == 0)
		return hold_vdso(files);
	return hold(files, -1, "",
		    strcmp(mapping->path, "[uprobes]") == 0 ? "uprobe" : "anonymous code");
}

void native_file__hold(struct native_file *file)
{
	file->holders++;
}

void native_file__release(struct native_file *file)
{
	if (file)
		file->holders--;
}

const char *native_file__path(const struct native_file *file)
{
	return file->path;
}

bool native_file__is_anonymous(const struct native_file *file)
{
	return file->kind && file->fd < 0;
}

uint64_t native_file__size(const struct native_file *file)
{
	return file->status.st_size;
}

uint64_t native_file__serial(const struct native_file *file)
{
	return file->serial;
}

struct file_table *native_file__table(struct native_file *file)
{
	return &file->table;
}

bool native_file__wants_table(const struct native_file *file)
{
	return !file->table.is_tried && file->holders && file->fd >= 0 &&
	       (file->read || !target_file__is_remote(file->fd));
}

static bool is_unchanged(const struct native_file *file)
{
	struct stat now;

	return file->kind ||
	       (file_system__status(file->fd, &now) == 0 && is_same(&now, &file->status));
}

int native_file__open(const struct native_file *file, struct opened_file *opened)
{
	struct error ignored;

	opened->fd = target_file__open(file->fd, file->path, NULL);
	if (opened->fd < 0)
		return opened->fd;
	if (is_unchanged(file) && elf_file__open(&opened->elf, opened->fd, &ignored) == 0)
		return 0;
	cleanup_fd(&opened->fd);
	return -ENOEXEC;
}

void opened_file__close(struct opened_file *opened)
{
	elf_file__close(&opened->elf);
	cleanup_fd(&opened->fd);
}

static void read_symbols(struct native_file *file)
{
	struct opened_file opened;
	int status = native_file__open(file, &opened);

	file->read = status != -ETIMEDOUT;
	if (status == 0) {
		file_symbols__read(&file->symbols, &opened.elf,
				   &(struct file_home){ file->pid, file->root, file->path });
		opened_file__close(&opened);
	}
	if (file->read)
		cleanup_fd(&file->root);
}

const char *native_file__symbol(struct native_file *file, uint64_t offset)
{
	if (!file->kind && !file->read && file->fd >= 0)
		read_symbols(file);
	return file->kind ?: symbols__find(&file->symbols, offset);
}
