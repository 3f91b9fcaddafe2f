#include "diagnose/excerpt.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ruby/binary.h"

#define MAX_FILE_BYTES (1 << 30)
/* The analysis holds the segments in memory, zeros and all. */
#define MAX_LOADED_BYTES (64 << 20)
/* Runs that are this close become one piece, with zeros between them. */
#define MAX_GAP 256

static void note_section(struct elf_file *file, size_t index)
{
	const Elf64_Shdr *header = elf64_getshdr(elf_getscn(file->elf, index));

	if (index && header && header->sh_type != SHT_NOBITS)
		elf_file__note_read(file, header->sh_offset, header->sh_size);
}

/* What libelf has read. */
static void note_tables(struct elf_file *file)
{
	const Elf64_Ehdr *header = elf64_getehdr(file->elf);
	Elf_Scn *section = NULL;

	elf_file__note_read(file, 0, sizeof(*header));
	elf_file__note_read(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
	elf_file__note_read(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	note_section(file, header->e_shstrndx);
	while ((section = elf_nextscn(file->elf, section))) {
		const Elf64_Shdr *table = elf64_getshdr(section);
		uint32_t type = table ? table->sh_type : SHT_NULL;
		bool symbols = type == SHT_DYNSYM || (type == SHT_SYMTAB && file->full_read);

		if (symbols)
			note_section(file, table->sh_link);
		if (symbols || type == SHT_DYNAMIC ||
		    (type == SHT_RELA && (table->sh_flags & SHF_ALLOC)))
			note_section(file, elf_ndxscn(section));
	}
}

static bool keep_run(struct evidence *evidence, const struct elf_file *file, size_t start,
		     size_t size)
{
	__cleanup(cleanup_free) char *bytes = size <= MAX_EXCERPT_BYTES ? xcalloc(1, size) : NULL;

	if (!bytes || pread(file->fd, bytes, size, (off_t)start) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < size; i++)
		if (!file->reads[start + i])
			bytes[i] = 0;
	evidence__add_bytes(evidence, &(struct event_failure_bytes){ .address = start,
								     .bytes = { bytes, size } });
	return !evidence__is_too_large(evidence);
}

static bool keep_reads(struct evidence *evidence, const struct elf_file *file)
{
	const uint8_t *reads = file->reads, *found;

	for (size_t end = 0; (found = memchr(reads + end, 1, file->reads_size - end));) {
		size_t start = found - reads;

		end = start + 1;
		for (size_t at = end; at < file->reads_size && at - end < MAX_GAP; at++)
			if (reads[at])
				end = at + 1;
		if (!keep_run(evidence, file, start, end - start))
			return false;
	}
	return true;
}

/* DWARF is many times the size of all the rest, and the table of layouts can stand in for it. */
static void analyse(struct elf_file *file, struct error *outcome)
{
	struct ruby_binary *binary;

	file->ignores_dwarf = true;
	if (ruby_binary__analyse_file(&binary, file, outcome))
		return;
	error__set(outcome, 0, "%s", ruby_binary__site_failure(binary) ?: NO_FAILURE);
	ruby_binary__free(binary);
}

struct evidence *excerpt__take(enum failure_kind kind, int fd, const char *path, const char *error)
{
	struct evidence *evidence;
	struct elf_file file;
	struct error outcome;
	struct stat status;

	if (fstat(fd, &status) || status.st_size > MAX_FILE_BYTES ||
	    elf_file__open(&file, fd, &outcome))
		return NULL;
	evidence = evidence__new(kind, text__of(path), text__of(error));
	evidence->inputs.file_size = file.reads_size = status.st_size;
	file.reads = xcalloc(file.reads_size, 1);
	analyse(&file, &outcome);
	note_tables(&file);
	if (!keep_reads(evidence, &file))
		cleanup_evidence(&evidence);
	free(file.reads);
	elf_file__close(&file);
	return evidence;
}

static int rebuild(const struct evidence *evidence, int fd, struct error *error)
{
	uint64_t size = evidence->inputs.file_size;

	if (size > MAX_FILE_BYTES)
		return error__set(error, -EFBIG, "its file is larger than any that rbloupe keeps");
	if (fd < 0 || ftruncate(fd, (off_t)size))
		return error__system(error, -errno, "cannot make a file in memory");
	for (size_t i = 0; i < evidence->piece_count; i++) {
		const struct file_piece *piece = &evidence->pieces[i];

		if (piece->offset > size || piece->size > size - piece->offset)
			return error__set(error, -EINVAL, "it has bytes past the end of its file");
		if (pwrite(fd, piece->bytes, piece->size, (off_t)piece->offset) < 0)
			return error__system(error, -errno, "cannot write a file in memory");
	}
	return 0;
}

static uint64_t size_of_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
	*section = (Elf64_Shdr){ 0 };
	if (pread(fd, section, sizeof(*section),
		  (off_t)(header->e_shoff + index * sizeof(*section))) < 0)
		return 0;
	return section->sh_size > MAX_FILE_BYTES ? MAX_FILE_BYTES : section->sh_size;
}

/* A few bytes of a recording can claim large tables, which libelf would make room for. */
static bool has_small_tables(int fd)
{
	Elf64_Ehdr header = { 0 };
	Elf64_Shdr section;
	uint64_t total;

	if (pread(fd, &header, sizeof(header), 0) < 0 || !header.e_shoff)
		return true;
	/* These put the real numbers, of any size, elsewhere. */
	if (!header.e_shnum || header.e_shstrndx == SHN_XINDEX ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	total = size_of_section(fd, &header, header.e_shstrndx, &section);
	for (size_t i = 0; i < header.e_shnum; i++) {
		uint64_t size = size_of_section(fd, &header, i, &section);

		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			total += size + size_of_section(fd, &header, section.sh_link, &section);
		else if (section.sh_type == SHT_RELA || section.sh_type == SHT_DYNAMIC)
			total += size;
	}
	return total <= MAX_EXCERPT_BYTES;
}

static bool has_small_segments(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		/* The analysis refuses these before it loads anything. */
		if (segment->p_vaddr > UINT32_MAX || segment->p_filesz > MAX_IMAGE_BYTES)
			return true;
		start = MIN(start, segment->p_vaddr);
		end = MAX(end, segment->p_vaddr + segment->p_filesz);
	}
	return end - start <= MAX_LOADED_BYTES || end - start > MAX_IMAGE_BYTES;
}

int excerpt__analyse(const struct evidence *evidence, struct error *outcome)
{
	__cleanup(cleanup_fd) int fd = memfd_create("excerpt", MFD_CLOEXEC);
	int status = rebuild(evidence, fd, outcome);
	struct elf_file file;

	if (status)
		return status;
	if (!has_small_tables(fd))
		return error__set(outcome, -EFBIG, "its tables are too large");
	if (elf_file__open(&file, fd, outcome))
		return 0;
	if (has_small_segments(&file))
		analyse(&file, outcome);
	else
		status = error__set(outcome, -EFBIG, "its segments take more than %d MB",
				    MAX_LOADED_BYTES >> 20);
	elf_file__close(&file);
	return status;
}
