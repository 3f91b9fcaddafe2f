#include "ruby/elf/dwarf_image.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define MAX_SECTION_MB 128
#define MAX_ABBREV_MB 8
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
#define NAME_SIZE 24
#define PADDING 16 /* zeros after each section end a string that was left open */

static const struct {
	char name[NAME_SIZE];
	size_t max_mb;
} wanted[] = {
	{ ".debug_info", MAX_SECTION_MB },	  { ".debug_abbrev", MAX_ABBREV_MB },
	{ ".debug_str", MAX_SECTION_MB },	  { ".debug_line_str", MAX_SECTION_MB },
	{ ".debug_str_offsets", MAX_SECTION_MB },
};

#define SECTION_COUNT ARRAY_SIZE(wanted)

struct dwarf_section {
	const char *stored;
	size_t stored_size;
	size_t size;
	unsigned int compression; /* 0 for none */
};

/* The start of the image. Section 0 is null, and the last one holds the names. */
struct section_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[SECTION_COUNT + 2];
	char names[SECTION_COUNT + 1][NAME_SIZE];
};

static bool describe(Elf_Scn *scn, const GElf_Shdr *header, struct dwarf_section *section)
{
	Elf_Data *data = elf_rawdata(scn, NULL);
	Elf64_Chdr compressed;

	if (!data || !data->d_buf)
		return false;
	*section = (struct dwarf_section){ data->d_buf, data->d_size, data->d_size, 0 };
	if (!(header->sh_flags & SHF_COMPRESSED))
		return true;
	if (data->d_size < sizeof(compressed))
		return false;
	memcpy(&compressed, data->d_buf, sizeof(compressed));
	section->stored += sizeof(compressed);
	section->stored_size -= sizeof(compressed);
	section->size = compressed.ch_size;
	section->compression = compressed.ch_type;
	return compressed.ch_type != 0;
}

static int find_sections(Elf *elf, struct dwarf_section *sections, struct error *error)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return error__set(error, -ENOENT, "the file has no DWARF");
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		GElf_Shdr header;
		const char *name =
			gelf_getshdr(scn, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		for (size_t i = 0; name && i < SECTION_COUNT; i++) {
			bool too_large;

			if (sections[i].stored || strcmp(name, wanted[i].name) != 0 ||
			    header.sh_type == SHT_NOBITS || !header.sh_size)
				continue;
			too_large = header.sh_size > wanted[i].max_mb << 20;
			if (!too_large && !describe(scn, &header, &sections[i]))
				return error__set(error, -EINVAL, "%s is damaged", wanted[i].name);
			if (too_large || sections[i].size > wanted[i].max_mb << 20)
				return error__set(error, -EFBIG, "%s is larger than %zu MiB",
						  wanted[i].name, wanted[i].max_mb);
		}
	}
	return sections[0].size ? 0 : error__set(error, -ENOENT, "the file has no DWARF");
}

static bool unpack(const struct dwarf_section *section, char *to)
{
	uLongf size = section->size;

	switch (section->compression) {
	case 0:
		if (size)
			memcpy(to, section->stored, size);
		return true;
	case ELFCOMPRESS_ZLIB:
		return uncompress((Bytef *)to, &size, (const Bytef *)section->stored,
				  section->stored_size) == Z_OK &&
		       size == section->size;
	case COMPRESSED_WITH_ZSTD:
		return ZSTD_decompress(to, size, section->stored, section->stored_size) == size;
	default:
		return false;
	}
}

static size_t padded(size_t size)
{
	return (size / PADDING + 2) * PADDING;
}

/* Lays out an ELF file that holds just `sections`, and returns its size. */
static size_t plan(struct section_headers *headers, const struct dwarf_section *sections)
{
	size_t end = sizeof(*headers);

	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct section_headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(headers->sections),
		.e_shstrndx = SECTION_COUNT + 1,
	};
	headers->sections[SECTION_COUNT + 1] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct section_headers, names),
		.sh_size = sizeof(headers->names),
	};
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		memcpy(headers->names[i + 1], wanted[i].name, NAME_SIZE);
		headers->sections[i + 1] = (Elf64_Shdr){
			.sh_name = (i + 1) * NAME_SIZE,
			.sh_type = SHT_PROGBITS,
			.sh_offset = end,
			.sh_size = sections[i].size,
		};
		end += padded(sections[i].size);
	}
	return end;
}

static int check_kind(Elf *elf, struct error *error)
{
	const Elf64_Ehdr *header = elf64_getehdr(elf);

	if (!header || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return error__set(error, -ENOEXEC, "the file is not 64-bit little-endian ELF");
	if (header->e_type == ET_REL)
		return error__set(error, -ENOEXEC, "the file is an object that is not linked yet");
	return 0;
}

int dwarf_image__open(struct dwarf_image *image, Elf *elf, struct error *error)
{
	struct dwarf_section sections[SECTION_COUNT] = {};
	struct section_headers headers = {};
	size_t size;
	int err;

	*image = (struct dwarf_image){};
	err = check_kind(elf, error) ?: find_sections(elf, sections, error);
	if (err)
		return err;

	size = plan(&headers, sections);
	image->bytes = xcalloc(1, size);
	memcpy(image->bytes, &headers, sizeof(headers));
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (!unpack(&sections[i], image->bytes + headers.sections[i + 1].sh_offset))
			return error__set(error, -EINVAL, "cannot decompress %s", wanted[i].name);

	image->elf = elf_memory(image->bytes, size);
	image->dwarf = image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
	if (!image->dwarf)
		return error__set(error, -EINVAL, "cannot read the DWARF: %s", dwarf_errmsg(-1));
	return 0;
}

void dwarf_image__close(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	free(image->bytes);
	*image = (struct dwarf_image){};
}
