/* Reads the names of a file's functions, from wherever they are kept. */
#pragma once

#include "host/symbols.h"
#include "trace/features/native/debug_files.h"

/* Adds them by their offsets in the file, and sorts them. */
void file_symbols__read(struct symbols *symbols, struct elf_file *file,
			const struct file_home *home);
