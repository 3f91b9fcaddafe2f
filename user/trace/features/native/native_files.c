#include "trace/features/native/native_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "ruby/elf/elf_file.h"

#define MAX_FILES 4096
#define MAX_SPARE_FILES 128 /* that no process maps now, kept for the next that does */
#define DELETED_MARK " (deleted)"

struct native_file {
	char *path;
	const char *kind; /* of memory that is no file's */
	int fd;
	struct stat status;
	size_t holders;
	bool read;
	struct symbols symbols; /* by offset in the file */
};

static void free_file(struct native_file *file)
{
	cleanup_fd(&file->fd);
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

static void drop_oldest_spare(struct native_files *files)
{
	size_t spare = 0, oldest = 0;

	for (size_t i = files->count; i-- > 0;) {
		if (!files->items[i]->holders) {
			spare++;
			oldest = i;
		}
	}
	if (!spare || (spare < MAX_SPARE_FILES && files->count < MAX_FILES))
		return;
	free_file(files->items[oldest]);
	memmove(&files->items[oldest], &files->items[oldest + 1],
		(--files->count - oldest) * sizeof(*files->items));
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
	drop_oldest_spare(files);
	if (files->count == MAX_FILES)
		return NULL;
	file = xcalloc(1, sizeof(*file));
	*file = (struct native_file){ .path = xstrdup(path),
				      .kind = kind,
				      .fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0),
				      .status = status,
				      .holders = 1 };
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

struct native_file *native_files__hold(struct native_files *files, pid_t pid,
				       const struct mapping *mapping)
{
	__cleanup(cleanup_fd) int fd = mapping->inode ? open_mapping(pid, mapping) : -1;

	if (mapping->inode)
		return native_files__hold_open(files, fd, mapping->path);
	if (strcmp(mapping->path, "[vdso]") == 0)
		return hold(files, -1, "", "vdso");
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

static void add_functions(struct symbols *symbols, struct elf_file *elf)
{
	const struct symbol_table *table = elf_file__symbols(elf);

	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];
		const char *name = symbol_table__name(table, symbol);
		const Elf64_Phdr *segment =
			segments__find(elf->segments, elf->segment_count, symbol->st_value);

		if (segment && symbol->st_size && name[0] && symbol->st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			symbols__add(symbols,
				     symbol->st_value - segment->p_vaddr + segment->p_offset,
				     symbol->st_size, name);
	}
	symbols__sort(symbols);
}

static void read_symbols(struct native_file *file)
{
	__cleanup(cleanup_fd) int fd = target_file__open(file->fd, file->path, NULL);
	struct elf_file elf;
	struct error ignored;
	struct stat now;

	file->read = fd != -ETIMEDOUT;
	/* A file that has been written to since is no longer what the process ran. */
	if (fd >= 0 && file_system__status(file->fd, &now) == 0 && is_same(&now, &file->status) &&
	    elf_file__open(&elf, fd, &ignored) == 0) {
		add_functions(&file->symbols, &elf);
		elf_file__close(&elf);
	}
}

const char *native_file__symbol(struct native_file *file, uint64_t offset)
{
	if (!file->read && file->fd >= 0)
		read_symbols(file);
	return file->kind ?: symbols__find(&file->symbols, offset);
}
