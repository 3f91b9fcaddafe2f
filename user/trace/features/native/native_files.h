/* The files that traced processes run code from. Each is opened once, whoever maps it. */
#pragma once

#include "host/proc.h"
#include "host/symbols.h"

struct native_file;

/* A zeroed struct is empty. */
struct native_files {
	struct native_file **items;
	size_t count, capacity;
};

void native_files__free(struct native_files *files);

/*
 * These give a file that stays until it is released, or NULL if too many are held. Memory that is
 * no file's, and a file that cannot be opened, give one without symbols. `fd` stays the caller's.
 */
struct native_file *native_files__hold(struct native_files *files, pid_t pid,
				       const struct mapping *mapping);
struct native_file *native_files__hold_open(struct native_files *files, int fd, const char *path);

void native_file__hold(struct native_file *file);
/* Accepts NULL. The file lasts until another is held. */
void native_file__release(struct native_file *file);

/* Empty for memory that is no file's. */
const char *native_file__path(const struct native_file *file);
/* The function that covers this offset in the file, or what kind of memory it is, or NULL. */
const char *native_file__symbol(struct native_file *file, uint64_t offset);
