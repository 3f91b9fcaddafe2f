#include "ruby/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ruby/arch/abi.h"
#include "util/glob.h"

#define MAX_PROGRAM_HEADERS 256
#define MAX_SECTIONS 4096
#define MAX_SECTION_NAMES_BYTES (256 << 10)
#define MAX_SECTION_BYTES (64 << 20)

static Elf_Data *section_data(Elf_Scn *section)
{
	const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;
	Elf_Data *data;

	if (!header || header->sh_size > MAX_SECTION_BYTES || (header->sh_flags & SHF_COMPRESSED))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

Elf_Data *elf_file__next_section(const struct elf_file *file, Elf_Scn **section, uint32_t type)
{
	while ((*section = elf_nextscn(file->elf, *section))) {
		const Elf64_Shdr *header = elf64_getshdr(*section);

		if (header && header->sh_type == type && section_data(*section))
			return section_data(*section);
	}
	return NULL;
}

const Elf64_Shdr *elf_file__section_named(const struct elf_file *file, const char *name)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) || !section_data(elf_getscn(file->elf, names)))
		return NULL;
	while ((section = elf_nextscn(file->elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *text = header ? elf_strptr(file->elf, names, header->sh_name) : NULL;

		if (text && strcmp(text, name) == 0)
			return header;
	}
	return NULL;
}

static void read_symbols(const struct elf_file *file, uint32_t type, struct symbol_table *table)
{
	Elf_Scn *section = NULL;
	const Elf_Data *symbols = elf_file__next_section(file, &section, type), *names;

	if (!symbols)
		return;
	names = section_data(elf_getscn(file->elf, elf64_getshdr(section)->sh_link));
	if (!names || ((const char *)names->d_buf)[names->d_size - 1] != '\0')
		return;
	*table = (struct symbol_table){ symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym),
					names->d_buf, names->d_size };
}

static bool read_segments(struct elf_file *file)
{
	const Elf64_Phdr *headers;
	size_t count;

	if (elf_getphdrnum(file->elf, &count) || count > MAX_PROGRAM_HEADERS)
		return false;
	headers = elf64_getphdr(file->elf);
	for (size_t i = 0; headers && i < count; i++) {
		if (headers[i].p_type != PT_LOAD)
			continue;
		if (file->segment_count == MAX_SEGMENTS)
			return false;
		file->segments[file->segment_count++] = headers[i];
	}
	return file->segment_count > 0;
}

static bool has_sound_header(const Elf64_Ehdr *header)
{
	/* With no count there, the first section has one, of any size. */
	bool has_count = header->e_shnum || !header->e_shoff;

	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       header->e_machine == abi__elf_machine() &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) && has_count &&
	       header->e_shnum <= MAX_SECTIONS;
}

/* Makes a file of that size, with nothing in it but the header. */
static int header_copy(const Elf64_Ehdr *header, off_t size)
{
	struct rlimit limit;
	int fd;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < (rlim_t)size)
		return -1;
	fd = memfd_create("header", MFD_CLOEXEC);
	if (fd >= 0 &&
	    (ftruncate(fd, size) || write(fd, header, sizeof(*header)) != sizeof(*header)))
		cleanup_fd(&fd);
	return fd;
}

/*
 * libelf makes room at once for as many sections as a header claims. So it begins on a copy of the
 * header that was checked, which the file's owner cannot change, and then gets the file itself.
 */
static Elf *begin(int fd, int *own_fd)
{
	struct stat status;
	Elf64_Ehdr header;
	Elf *elf;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || !has_sound_header(&header) ||
	    fstat(fd, &status) || status.st_size < (off_t)sizeof(header))
		return NULL;
	*own_fd = header_copy(&header, status.st_size);
	elf_version(EV_CURRENT);
	elf = elf_begin(*own_fd < 0 ? fd : *own_fd, ELF_C_READ, NULL);
	if (*own_fd < 0 || dup3(fd, *own_fd, O_CLOEXEC) >= 0)
		return elf;
	elf_end(elf);
	return NULL;
}

/* To name a section, libelf reads or unpacks all the names. */
static bool has_small_section_names(Elf *elf)
{
	const Elf64_Shdr *names;
	size_t index;

	names = elf_getshdrstrndx(elf, &index) ? NULL : elf64_getshdr(elf_getscn(elf, index));
	return !names ||
	       (names->sh_size <= MAX_SECTION_NAMES_BYTES && !(names->sh_flags & SHF_COMPRESSED));
}

int elf_file__open(struct elf_file *file, int fd, struct error *error)
{
	*file = (struct elf_file){ .fd = fd, .own_fd = -1 };
	file->elf = begin(fd, &file->own_fd);
	if (!file->elf || !has_small_section_names(file->elf) || !read_segments(file)) {
		elf_file__close(file);
		return error__set(error, -ENOEXEC, "it is not an %s program or library",
				  abi__name());
	}
	read_symbols(file, SHT_DYNSYM, &file->dynamic);
	return 0;
}

void elf_file__close(struct elf_file *file)
{
	elf_end(file->elf);
	file->elf = NULL;
	cleanup_fd(&file->own_fd);
}

void elf_file__note_read(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (file->reads && offset < file->reads_size)
		memset(file->reads + offset, 1,
		       size < file->reads_size - offset ? size : file->reads_size - offset);
}

const char *symbol_table__name(const struct symbol_table *table, const Elf64_Sym *symbol)
{
	return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

static uint64_t find_symbol(const struct symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];

		if (symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(symbol_table__name(table, symbol), name))
			return symbol->st_value;
	}
	return 0;
}

uint64_t elf_file__exported(const struct elf_file *file, const char *name)
{
	return find_symbol(&file->dynamic, name);
}

const struct symbol_table *elf_file__symbols(struct elf_file *file)
{
	if (!file->full_read)
		read_symbols(file, SHT_SYMTAB, &file->full);
	file->full_read = true;
	return file->full.count ? &file->full : &file->dynamic;
}

uint64_t elf_file__symbol(struct elf_file *file, const char *name)
{
	return elf_file__exported(file, name) ?: find_symbol(elf_file__symbols(file), name);
}

const char *elf_file__find_dynamic(const struct elf_file *file, int64_t tag, const char *glob)
{
	Elf_Scn *section = NULL;
	const Elf_Data *data = elf_file__next_section(file, &section, SHT_DYNAMIC);
	const Elf64_Dyn *entries = data ? data->d_buf : NULL;

	for (size_t i = 0; entries && i < data->d_size / sizeof(*entries); i++)
		if (entries[i].d_tag == tag && entries[i].d_un.d_val < file->dynamic.names_size &&
		    glob__matches(glob, file->dynamic.names + entries[i].d_un.d_val))
			return file->dynamic.names + entries[i].d_un.d_val;
	return NULL;
}

const Elf64_Phdr *segments__find(const Elf64_Phdr *segments, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (address - segments[i].p_vaddr < segments[i].p_filesz)
			return &segments[i];
	return NULL;
}

bool segments__bias(const Elf64_Phdr *segments, size_t count, uint64_t mapping_start,
		    uint64_t mapping_offset, uint64_t *bias)
{
	for (size_t i = 0; i < count; i++) {
		const Elf64_Phdr *segment = &segments[i];
		uint64_t first = segment->p_offset & -(uint64_t)getpagesize();

		if (!(segment->p_flags & PF_X) || mapping_offset < first ||
		    mapping_offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = mapping_start - mapping_offset - (segment->p_vaddr - segment->p_offset);
		return true;
	}
	return false;
}
