/* An untrusted ELF file's headers and symbols. It is read, never mapped: it may shrink under us. */
#pragma once

#include <gelf.h>

#include "util/error.h"

#define MAX_SEGMENTS 16

struct symbol_table {
	const Elf64_Sym *symbols;
	size_t count;
	const char *names; /* ends with a NUL */
	size_t names_size;
};

struct elf_file {
	int fd;	    /* the caller's */
	int own_fd; /* libelf's */
	Elf *elf;
	Elf64_Phdr segments[MAX_SEGMENTS]; /* those that are loaded */
	size_t segment_count;
	struct symbol_table dynamic;
	struct symbol_table full; /* empty when stripped, and until a look-up needs it */
	bool full_read;
	uint64_t decoded_bytes; /* of machine code, over the whole analysis */

	/* For --diagnose. With `reads`, which is the caller's, each byte that is used gets a 1. */
	uint8_t *reads;
	size_t reads_size;
	bool ignores_dwarf;
};

/* Returns -ENOEXEC for anything but a program or library of this architecture. */
int elf_file__open(struct elf_file *file, int fd, struct error *error);
/* It may follow an open that failed, so it suits __cleanup(). */
void elf_file__close(struct elf_file *file);

void elf_file__note_read(const struct elf_file *file, uint64_t offset, uint64_t size);

/* The address of a symbol that the file defines, or 0. Exported ones are quicker to find. */
uint64_t elf_file__exported(const struct elf_file *file, const char *name);
uint64_t elf_file__symbol(struct elf_file *file, const char *name);

/* The full table if there is one, else the exported symbols. */
const struct symbol_table *elf_file__symbols(struct elf_file *file);
const char *symbol_table__name(const struct symbol_table *table, const Elf64_Sym *symbol);

/* The next section of a type, and its contents, which `file` owns. NULL after the last. */
Elf_Data *elf_file__next_section(const struct elf_file *file, Elf_Scn **section, uint32_t type);

const Elf64_Shdr *elf_file__section_named(const struct elf_file *file, const char *name);

/* The first string that a dynamic entry with this tag names and the glob matches, or NULL. */
const char *elf_file__find_dynamic(const struct elf_file *file, int64_t tag, const char *glob);

/* The segment that has `address` in the file, or NULL. */
const Elf64_Phdr *segments__find(const Elf64_Phdr *segments, size_t count, uint64_t address);

/* What a process adds to the file's addresses, given one of its executable mappings. */
bool segments__bias(const Elf64_Phdr *segments, size_t count, uint64_t mapping_start,
		    uint64_t mapping_offset, uint64_t *bias);
