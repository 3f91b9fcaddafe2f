#include "ruby/elf/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "ruby/arch/abi.h"

/*
 * An entry of .eh_frame starts with its length and, unless it is a CIE, the distance back to its
 * CIE. An FDE goes on with the function's start, relative to that field, and its size.
 */
#define ENTRY_CIE_AT 4
#define FDE_START_AT 8
#define FDE_SIZE_AT 12
#define CIE_AUGMENTATION_AT 9
#define MAX_AUGMENTATION 8

uint8_t *image__scanned_at(const struct image *image, uint64_t address, uint64_t size)
{
	if (!range__has(image->span, address) || size > image->span.end - address)
		return NULL;
	return image->bytes + (address - image->span.start);
}

/* Of a search, only what it finds is noted: zeros in place of the rest give the same result. */
static void note_read(const struct image *image, uint64_t address, uint64_t size)
{
	const struct elf_file *file = image->file;

	for (size_t i = 0; file && file->reads && i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		uint64_t start = MAX(address, segment->p_vaddr);
		uint64_t end = MIN(address + size, segment->p_vaddr + segment->p_filesz);

		if (start < end)
			elf_file__note_read(file, start - segment->p_vaddr + segment->p_offset,
					    end - start);
	}
}

const void *image__at(const struct image *image, uint64_t address, uint64_t size)
{
	const void *bytes = image__scanned_at(image, address, size);

	if (bytes)
		note_read(image, address, size);
	return bytes;
}

static uint64_t word_of(const void *bytes)
{
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, sizeof(value));
	return value;
}

uint64_t image__word(const struct image *image, uint64_t address)
{
	return word_of(image__at(image, address, sizeof(uint64_t)));
}

uint64_t image__scanned_word(const struct image *image, uint64_t address)
{
	return word_of(image__scanned_at(image, address, sizeof(uint64_t)));
}

const char *image__string(const struct image *image, uint64_t address, size_t max_length)
{
	const char *text = (const char *)image__scanned_at(image, address, 1);
	uint64_t room = image->span.end - address;
	size_t limit = room <= max_length ? room : max_length + 1;
	size_t length = text ? strnlen(text, limit) : 0;

	note_read(image, address, length);
	return text && length < limit ? text : NULL;
}

static void widen(struct address_range *range, const Elf64_Phdr *segment)
{
	if (!range->end || segment->p_vaddr < range->start)
		range->start = segment->p_vaddr;
	if (segment->p_vaddr + segment->p_filesz > range->end)
		range->end = segment->p_vaddr + segment->p_filesz;
}

static int read_segments(struct image *image, struct error *error)
{
	const struct elf_file *file = image->file;
	uint64_t total = 0; /* more than the span, where segments overlap */

	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_vaddr > UINT32_MAX || segment->p_filesz > MAX_IMAGE_BYTES)
			return error__set(error, -EFBIG, "a segment is out of bounds");
		total += segment->p_filesz;
		widen(&image->span, segment);
		if (segment->p_flags & PF_X)
			widen(&image->code, segment);
	}
	if (image->span.end - image->span.start > MAX_IMAGE_BYTES || total > MAX_IMAGE_BYTES)
		return error__set(error, -EFBIG, "it loads more than %d MB", MAX_IMAGE_BYTES >> 20);
	image->bytes = xcalloc(image->span.end - image->span.start, 1);
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		/* An empty one may lie outside the span. */
		if (segment->p_filesz &&
		    pread(file->fd, image__scanned_at(image, segment->p_vaddr, segment->p_filesz),
			  segment->p_filesz,
			  (off_t)segment->p_offset) != (ssize_t)segment->p_filesz)
			return error__set(error, -EIO, "the file is cut short");
	}
	return 0;
}

/* On arm64 the executable segment also has the symbols and the constants. */
static void narrow_code(struct image *image)
{
	struct address_range code = { UINT64_MAX, 0 };

	for (Elf_Scn *at = NULL; (at = elf_nextscn(image->file->elf, at));) {
		const Elf64_Shdr *section = elf64_getshdr(at);

		if (section && section->sh_flags & SHF_EXECINSTR &&
		    range__has(image->code, section->sh_addr) &&
		    section->sh_size <= image->code.end - section->sh_addr)
			code = (struct address_range){ MIN(code.start, section->sh_addr),
						       MAX(code.end,
							   section->sh_addr + section->sh_size) };
	}
	if (code.end)
		image->code = code;
}

static void apply(struct image *image, const Elf64_Rela *relocation)
{
	const struct symbol_table *table = &image->file->dynamic;
	enum relocation_kind kind = abi__relocation_kind(ELF64_R_TYPE(relocation->r_info));
	uint32_t index = ELF64_R_SYM(relocation->r_info);
	void *place = image__scanned_at(image, relocation->r_offset, sizeof(uint64_t));
	uint64_t value = relocation->r_addend;

	if (kind == RELOCATION_SYMBOL) {
		if (index < table->count && table->symbols[index].st_shndx != SHN_UNDEF)
			value += table->symbols[index].st_value;
		else
			value = 0;
	}
	if (place && kind != RELOCATION_OTHER)
		memcpy(place, &value, sizeof(value));
}

static void relocate(struct image *image)
{
	Elf_Scn *section = NULL;
	const Elf_Data *data;
	size_t capacity = 0;

	/* A linker writes .rela.dyn and .rela.plt. */
	for (int i = 0; i < 2 && (data = elf_file__next_section(image->file, &section, SHT_RELA));
	     i++) {
		const Elf64_Rela *relocations = data->d_buf;

		for (size_t j = 0; j < data->d_size / sizeof(*relocations); j++) {
			apply(image, &relocations[j]);
			if (abi__relocation_kind(ELF64_R_TYPE(relocations[j].r_info)) !=
			    RELOCATION_RELATIVE)
				ARRAY_PUSH(image->relocations, image->relocation_count, capacity,
					   relocations[j]);
		}
	}
}

static uint32_t int_at(const struct image *image, uint64_t address)
{
	return (uint32_t)image__word(image, address);
}

static struct function read_function(const struct image *image, uint64_t entry)
{
	uint64_t cie = entry + ENTRY_CIE_AT - int_at(image, entry + ENTRY_CIE_AT);
	uint64_t start = entry + FDE_START_AT + (int32_t)int_at(image, entry + FDE_START_AT);
	const char *augmentation =
		image__string(image, cie + CIE_AUGMENTATION_AT, MAX_AUGMENTATION);

	return (struct function){ { start, start + int_at(image, entry + FDE_SIZE_AT) },
				  augmentation && strchr(augmentation, 'P') };
}

/* They come from the unwind table, which strip keeps. */
static void read_functions(struct image *image)
{
	const Elf64_Shdr *section = elf_file__section_named(image->file, ".eh_frame");
	size_t capacity = 0;
	uint64_t length;

	if (!section || !image__at(image, section->sh_addr, section->sh_size))
		return;
	for (uint64_t entry = section->sh_addr;
	     entry < section->sh_addr + section->sh_size && (length = int_at(image, entry));
	     entry += ENTRY_CIE_AT + length) {
		struct function function;

		if (length < FDE_SIZE_AT || !int_at(image, entry + ENTRY_CIE_AT))
			continue;
		function = read_function(image, entry);
		if (range__has(image->code, function.range.start) &&
		    function.range.end <= image->code.end)
			ARRAY_PUSH(image->functions, image->function_count, capacity, function);
	}
	SORT(image->functions, image->function_count, by_leading_key);
}

int image__load(struct image *image, struct elf_file *file, struct error *error)
{
	int status;

	*image = (struct image){ .file = file };
	status = read_segments(image, error);
	if (status)
		return status;
	narrow_code(image);
	relocate(image);
	read_functions(image);
	return 0;
}

void image__free(struct image *image)
{
	free(image->bytes);
	free(image->relocations);
	free(image->functions);
	*image = (struct image){ 0 };
}

uint64_t image__find(const struct image *image, uint64_t from, const void *bytes, size_t size)
{
	const uint8_t *start, *found;

	if (from < image->span.start)
		from = image->span.start;
	start = image__scanned_at(image, from, size);
	found = start ? memmem(start, image->span.end - from, bytes, size) : NULL;
	if (!found)
		return 0;
	note_read(image, from + (found - start), size);
	return from + (found - start);
}

uint64_t image__find_text(const struct image *image, const char *text)
{
	return image__find(image, 0, text, strlen(text));
}

uint32_t image__relocation(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->relocation_count; i++)
		if (image->relocations[i].r_offset == address)
			return ELF64_R_TYPE(image->relocations[i].r_info);
	return 0;
}

bool image__is_data(const struct image *image, uint64_t address)
{
	const Elf64_Phdr *segment =
		segments__find(image->file->segments, image->file->segment_count, address);

	return segment && (segment->p_flags & PF_W);
}

static int by_containment(const void *key, const void *item)
{
	const struct address_range *range = &((const struct function *)item)->range;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

const struct function *image__function_at(const struct image *image, uint64_t address)
{
	if (!image->functions)
		return NULL;
	return bsearch(&address, image->functions, image->function_count, sizeof(*image->functions),
		       by_containment);
}
