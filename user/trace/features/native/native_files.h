/* The files that traced processes run code from. Each is opened once, whoever maps it. */
#pragma once

#include "host/proc.h"
#include "ruby/elf/elf_file.h"

struct native_file;

/* A zeroed struct is empty. */
struct native_files {
	struct native_file **items;
	size_t count, capacity;
	uint64_t serials;
};

/* Where a file's rows are in the kernel side's map. They are free again once the file has gone. */
struct file_table {
	uint64_t first_row;
	uint32_t rows;
	bool is_tried;
};

struct opened_file {
	int fd;
	struct elf_file elf;
};

void native_files__free(struct native_files *files);
/* Frees the oldest file that nobody holds. False if there is none. */
bool native_files__drop_spare(struct native_files *files);

/*
 * These give a file that stays until it is released, or NULL if too many are held. Memory that is
 * no file's, and a file that cannot be opened, give one without symbols. `fd` stays the caller's.
 */
struct native_file *native_files__hold(struct native_files *files, pid_t pid,
				       const struct mapping *mapping);
struct native_file *native_files__hold_open(struct native_files *files, int fd, const char *path);

void native_file__hold(struct native_file *file);
/* Accepts NULL. The file lasts until another is held or a spare one is dropped. */
void native_file__release(struct native_file *file);

/* Empty for memory that is no file's. */
const char *native_file__path(const struct native_file *file);
/* True of memory that no table describes, such as a JIT's code. */
bool native_file__is_anonymous(const struct native_file *file);
uint64_t native_file__size(const struct native_file *file);
/* No other file has had this number. */
uint64_t native_file__serial(const struct native_file *file);

struct file_table *native_file__table(struct native_file *file);
/* One on a remote file system is left alone until a sample has been named from it. */
bool native_file__wants_table(const struct native_file *file);

/* Returns a negative errno if it cannot be read, or is no longer what the process ran. */
int native_file__open(const struct native_file *file, struct opened_file *opened);
void opened_file__close(struct opened_file *opened);

/* The function that covers this offset in the file, or what kind of memory it is, or NULL. */
const char *native_file__symbol(struct native_file *file, uint64_t offset);
