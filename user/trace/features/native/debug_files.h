/* Finds the symbols that were stripped from a file, in itself or in a file of their own. */
#pragma once

#include <sys/types.h>

#include "ruby/elf/elf_file.h"

/* Where a process has the file. */
struct file_home {
	pid_t pid;
	int root; /* an O_PATH descriptor, or negative */
	const char *path;
};

/* Each gives a new descriptor of what should be an ELF file, or a negative number. */

/* The one that has the same build id or, without any, the checksum in .gnu_debuglink. */
int debug_files__open_separate(const struct elf_file *file, const struct file_home *home);
/* The contents of .gnu_debugdata, in which Fedora and Red Hat keep what is not exported. */
int debug_files__open_embedded(const struct elf_file *file);
