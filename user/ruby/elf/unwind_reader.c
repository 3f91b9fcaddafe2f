#include "ruby/elf/unwind_reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ruby/arch/abi.h"
#include "ruby/arch/frame_rules.h"

#define SECTION_NAME ".eh_frame"
#define MAX_SECTION_BYTES (16 << 20)
/* libdw runs an entry from its start for each row, and may allocate for each of its bytes. */
#define MAX_ENTRY_BYTES (64 << 10)
/* libdw may read a number that begins in the section to its end. */
#define PADDING 32

/*
 * libdw gets a file with this section alone. With .eh_frame_hdr it would go wherever that points,
 * and so to entries that have not been checked.
 */
struct cfi_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t bytes[];
};

struct unwind_reader {
	struct cfi_image *image;
	Elf *elf;
	Dwarf_CFI *cfi;
	Elf_Data data;
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t segment_count;

	Dwarf_Off next_entry;
	uint64_t address, end; /* what is left of the function that is being read */
	uint64_t bias;	       /* of its addresses, over its offsets */
	struct unwind_row *rows;
	size_t count, capacity;
};

static struct cfi_image *new_image(const Elf64_Shdr *section)
{
	struct cfi_image *image = xcalloc(1, sizeof(*image) + section->sh_size + PADDING);

	image->header = (Elf64_Ehdr){ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
						   ELFDATA2LSB, EV_CURRENT },
				      .e_type = ET_DYN,
				      .e_machine = abi__elf_machine(),
				      .e_version = EV_CURRENT,
				      .e_shoff = offsetof(struct cfi_image, sections),
				      .e_ehsize = sizeof(Elf64_Ehdr),
				      .e_shentsize = sizeof(Elf64_Shdr),
				      .e_shnum = ARRAY_SIZE(image->sections),
				      .e_shstrndx = 2 };
	image->sections[1] = (Elf64_Shdr){ .sh_name = 1,
					   .sh_type = SHT_PROGBITS,
					   .sh_addr = section->sh_addr,
					   .sh_offset = offsetof(struct cfi_image, bytes),
					   .sh_size = section->sh_size };
	image->sections[2] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct cfi_image, names),
					   .sh_size = sizeof(image->names) };
	memcpy(image->names + 1, SECTION_NAME, sizeof(SECTION_NAME));
	return image;
}

static bool read_entry(struct unwind_reader *reader, Dwarf_Off *offset, Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(reader->image->header.e_ident, &reader->data, true, *offset, offset,
			      entry) == 0;
}

static bool is_small(struct unwind_reader *reader, Dwarf_Off *offset, Dwarf_CFI_Entry *entry)
{
	Dwarf_Off start = *offset;

	return read_entry(reader, offset, entry) && *offset - start <= MAX_ENTRY_BYTES;
}

/* The bytes up to the first entry that is unsound or too large, or whose CIE is. */
static size_t sound_size(struct unwind_reader *reader)
{
	Dwarf_Off size = 0, next = 0, checked_cie = (Dwarf_Off)-1;
	Dwarf_CFI_Entry entry;

	for (; is_small(reader, &next, &entry); size = next) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer == checked_cie)
			continue;
		checked_cie = entry.fde.CIE_pointer;
		if (checked_cie >= size || !is_small(reader, &(Dwarf_Off){ checked_cie }, &entry) ||
		    !dwarf_cfi_cie_p(&entry))
			break;
	}
	return size;
}

static bool begin(struct unwind_reader *reader, int fd, const Elf64_Shdr *section)
{
	struct cfi_image *image = reader->image = new_image(section);

	reader->data = (Elf_Data){ .d_buf = image->bytes, .d_size = section->sh_size };
	if (pread(fd, image->bytes, section->sh_size, (off_t)section->sh_offset) !=
	    (ssize_t)section->sh_size)
		return false;
	reader->data.d_size = image->sections[1].sh_size = sound_size(reader);
	reader->elf = elf_memory((char *)image, sizeof(*image) + section->sh_size);
	reader->cfi = reader->elf && reader->data.d_size ? dwarf_getcfi_elf(reader->elf) : NULL;
	return reader->cfi;
}

struct unwind_reader *unwind_reader__open(const struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file__section_named(file, SECTION_NAME);
	struct unwind_reader *reader;

	if (!section || section->sh_type == SHT_NOBITS || section->sh_size > MAX_SECTION_BYTES)
		return NULL;
	reader = xcalloc(1, sizeof(*reader));
	memcpy(reader->segments, file->segments, sizeof(reader->segments));
	reader->segment_count = file->segment_count;
	if (begin(reader, file->fd, section))
		return reader;
	unwind_reader__close(reader);
	return NULL;
}

void unwind_reader__close(struct unwind_reader *reader)
{
	if (!reader)
		return;
	dwarf_cfi_end(reader->cfi);
	elf_end(reader->elf);
	free(reader->image);
	free(reader->rows);
	free(reader);
}

/*
 * Linkers write a function's start relative to that field, and then its size, in four bytes each.
 * With any other encoding libdw knows nothing about these addresses, or the truth.
 */
static void begin_function(struct unwind_reader *reader, const Dwarf_FDE *entry)
{
	const struct cfi_image *image = reader->image;
	const Elf64_Phdr *segment;
	uint32_t fields[2];
	uint64_t start;

	if (entry->end - entry->start < (ptrdiff_t)sizeof(fields))
		return;
	memcpy(fields, entry->start, sizeof(fields));
	start = image->sections[1].sh_addr + (entry->start - image->bytes) + (int32_t)fields[0];
	segment = segments__find(reader->segments, reader->segment_count, start);
	if (!segment)
		return;
	reader->bias = segment->p_vaddr - segment->p_offset;
	if (start - reader->bias > UINT32_MAX - fields[1])
		return;
	reader->address = start;
	reader->end = start + fields[1];
}

static void add_row(struct unwind_reader *reader, struct unwind_rule rule)
{
	ARRAY_PUSH(reader->rows, reader->count, reader->capacity,
		   (struct unwind_row){ reader->address - reader->bias, rule });
}

static bool is_same_rule(struct unwind_rule a, struct unwind_rule b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

/* Each row is followed by one that knows nothing, until the next is put in its place. */
static void read_row(struct unwind_reader *reader)
{
	struct unwind_row *last = reader->count ? &reader->rows[reader->count - 1] : NULL;
	__cleanup(cleanup_free) Dwarf_Frame *frame = NULL;
	Dwarf_Addr end = 0;

	if (dwarf_cfi_addrframe(reader->cfi, reader->address, &frame) == 0)
		dwarf_frame_info(frame, NULL, &end, NULL);
	if (end <= reader->address) {
		reader->address = reader->end;
		return;
	}
	if (last && last->offset == reader->address - reader->bias)
		reader->count--;
	add_row(reader, frame_rules__reduce(frame));
	reader->address = end < reader->end ? end : reader->end;
	add_row(reader, (struct unwind_rule){ .base = BASE_UNKNOWN });
}

bool unwind_reader__step(struct unwind_reader *reader)
{
	Dwarf_CFI_Entry entry;

	if (reader->count + 2 > MAX_ROWS_OF_FILE)
		return false;
	if (reader->address < reader->end)
		read_row(reader);
	else if (!read_entry(reader, &reader->next_entry, &entry))
		return false;
	else if (!dwarf_cfi_cie_p(&entry))
		begin_function(reader, &entry.fde);
	return true;
}

/* Where one function ends and another starts, the start comes last. */
static int by_offset(const void *left, const void *right)
{
	const struct unwind_row *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->rule.base, b->rule.base);
}

const struct unwind_row *unwind_reader__finish(struct unwind_reader *reader, size_t *count)
{
	struct unwind_row *rows = reader->rows;

	*count = 0;
	SORT(rows, reader->count, by_offset);
	for (size_t i = 0; i < reader->count; i++)
		if ((i + 1 == reader->count || rows[i + 1].offset != rows[i].offset) &&
		    (!*count || !is_same_rule(rows[*count - 1].rule, rows[i].rule)))
			rows[(*count)++] = rows[i];
	reader->count = *count;
	return rows;
}
