/* Keeps a Ruby's headers and the start of each section, and mends the addresses that move. */
#include <stdlib.h>
#include <string.h>

#include "seeds.h"

#define KEPT_BYTES 480 /* a multiple of the size of each table's entries */

/* What the analysis looks for. A section is cut at the first of them that it has. */
static const char *const landmarks[] = {
	"ruby_version",
	"ruby_global_symbols",
	"rb_profile_frames",
	"ruby_init",
	"ruby_current_vm_ptr",
	"ruby_current_execution_context_ptr",
	"rb_id2str",
	"rb_during_gc",
	"rb_gc_count",
	"rb_yjit_enabled_p",
	"rb_yjit_iseq_gen_entry_point",
	"rb_yjit_init",
	"rb_zjit_entry",
};

struct small_elf {
	struct elf_file *file;
	size_t count;
	struct small_section {
		Elf64_Shdr old, new;
		uint64_t skipped;
	} * sections;
	struct buffer names; /* the one string table */
};

static uint32_t add_name(struct small_elf *small, const char *name)
{
	buffer__append(&small->names, name, strlen(name) + 1);
	return small->names.length - strlen(name) - 1;
}

static bool holds(const Elf64_Shdr *section, uint64_t address)
{
	return (section->sh_flags & SHF_ALLOC) && address - section->sh_addr < section->sh_size;
}

/* What was cut off is folded onto what is left of its section. */
static uint64_t moved(const struct small_elf *small, uint64_t address)
{
	for (const struct small_section *at = small->sections; at < small->sections + small->count;
	     at++)
		if (holds(&at->old, address) && at->new.sh_size)
			return at->new.sh_addr +
			       (address - at->old.sh_addr - at->skipped) % at->new.sh_size;
	return address;
}

static void place_sections(struct small_elf *small, uint64_t offset)
{
	const Elf64_Ehdr *header = elf64_getehdr(small->file->elf);

	for (size_t i = 1; i < small->count; i++) {
		struct small_section *section = &small->sections[i];
		Elf64_Shdr *old = &section->old, *new = &section->new;

		*old = *new = *elf64_getshdr(elf_getscn(small->file->elf, i));
		for (size_t j = ARRAY_SIZE(landmarks); j-- > 0;)
			if (holds(old, elf_file__symbol(small->file, landmarks[j])))
				section->skipped =
					elf_file__symbol(small->file, landmarks[j]) - old->sh_addr;
		new->sh_name = add_name(
			small, elf_strptr(small->file->elf, header->e_shstrndx, old->sh_name));
		new->sh_size = old->sh_size - section->skipped < KEPT_BYTES
				       ? old->sh_size - section->skipped
				       : KEPT_BYTES;
		if (old->sh_type == SHT_STRTAB ||
		    !((old->sh_flags & SHF_ALLOC) || old->sh_type == SHT_SYMTAB))
			new->sh_size = 0;
		if (old->sh_type == SHT_SYMTAB || old->sh_type == SHT_DYNSYM)
			new->sh_link = header->e_shstrndx;
		new->sh_addr = new->sh_offset = offset;
		offset += (new->sh_size + 7) & ~7ULL;
	}
}

static void mend_symbols(struct small_elf *small, const struct symbol_table *table, Elf64_Sym *to,
			 size_t room)
{
	size_t last = room;

	for (size_t i = 0; i < table->count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(landmarks) && last; j++)
			if (strcmp(symbol_table__name(table, &table->symbols[i]), landmarks[j]) ==
			    0)
				to[--last] = table->symbols[i];
	for (size_t i = 0; i < room; i++) {
		to[i].st_name = add_name(small, symbol_table__name(table, &to[i]));
		to[i].st_value = moved(small, to[i].st_value);
	}
}

/* Each entry that is no CIE gets a function of its own, from the start of the text on. */
static void mend_unwind_table(const struct small_elf *small, const Elf64_Shdr *section,
			      uint32_t *words)
{
	const uint32_t function_bytes = 48;
	uint64_t start = moved(small, elf_file__symbol(small->file, "rb_profile_frames"));

	for (size_t i = 0; i + 3 < section->sh_size / 4 && words[i]; i += 1 + words[i] / 4) {
		if (!words[i + 1])
			continue;
		words[i + 2] = start - (section->sh_addr + (i + 2) * 4);
		words[i + 3] = function_bytes;
		start += function_bytes;
	}
}

static void mend_section(struct small_elf *small, const struct small_section *section, void *bytes)
{
	uint32_t type = section->new.sh_type;
	size_t size = section->new.sh_size;
	Elf64_Rela *relocations = bytes;
	Elf64_Dyn *entries = bytes;

	if (type == SHT_SYMTAB || type == SHT_DYNSYM)
		mend_symbols(small,
			     type == SHT_DYNSYM ? &small->file->dynamic
						: elf_file__symbols(small->file),
			     bytes, size / sizeof(Elf64_Sym));
	for (size_t i = 0; type == SHT_RELA && i < size / sizeof(*relocations); i++) {
		relocations[i].r_offset = moved(small, relocations[i].r_offset);
		relocations[i].r_addend = (int64_t)moved(small, relocations[i].r_addend);
	}
	for (size_t i = 0; type == SHT_DYNAMIC && i < size / sizeof(*entries); i++)
		if (entries[i].d_tag == DT_NEEDED || entries[i].d_tag == DT_SONAME)
			entries[i].d_un.d_val =
				add_name(small, small->file->dynamic.names + entries[i].d_un.d_val);
	if (strcmp(small->names.bytes + section->new.sh_name, ".eh_frame") == 0)
		mend_unwind_table(small, &section->new, bytes);
}

static void mend_segment(const struct small_elf *small, Elf64_Phdr *segment)
{
	uint64_t start = 0, end = 0;

	for (const struct small_section *at = small->sections; at < small->sections + small->count;
	     at++) {
		if (!holds(&at->old, at->old.sh_addr) ||
		    at->old.sh_addr - segment->p_vaddr >= segment->p_filesz)
			continue;
		start = start ?: at->new.sh_addr;
		end = at->new.sh_addr + at->new.sh_size;
	}
	segment->p_offset = segment->p_vaddr = start;
	segment->p_filesz = segment->p_memsz = end - start;
}

void make_seeds(const struct image *ruby)
{
	Elf64_Ehdr header = *elf64_getehdr(ruby->file->elf);
	__cleanup(cleanup_free) struct small_section *sections =
		xcalloc(header.e_shnum, sizeof(*sections));
	struct small_elf small = { ruby->file, header.e_shnum, sections, { 0 } };
	__cleanup(buffer__free) struct buffer seed = { 0 };
	__cleanup(buffer__free) struct buffer contents = { 0 };
	Elf64_Shdr *names = &sections[header.e_shstrndx].new;
	uint64_t start;

	header.e_phoff = sizeof(header);
	header.e_shoff = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
	start = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
	add_name(&small, "");
	place_sections(&small, start);
	for (size_t i = 0; i < small.count; i++) {
		const Elf_Data *data = sections[i].new.sh_size
					       ? elf_rawdata(elf_getscn(ruby->file->elf, i), NULL)
					       : NULL;
		uint64_t bytes[KEPT_BYTES / sizeof(uint64_t)] = { 0 };

		if (data && data->d_buf)
			memcpy(bytes, (char *)data->d_buf + sections[i].skipped,
			       sections[i].new.sh_size);
		mend_section(&small, &sections[i], bytes);
		buffer__append(&contents, bytes, (sections[i].new.sh_size + 7) & ~7ULL);
	}
	names->sh_offset = start + contents.length;
	names->sh_size = small.names.length;
	buffer__append(&seed, &header, sizeof(header));
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment = elf64_getphdr(ruby->file->elf)[i];

		mend_segment(&small, &segment);
		buffer__append(&seed, &segment, sizeof(segment));
	}
	for (size_t i = 0; i < small.count; i++)
		buffer__append(&seed, &sections[i].new, sizeof(Elf64_Shdr));
	buffer__append(&seed, contents.bytes, contents.length);
	buffer__append(&seed, small.names.bytes, small.names.length);
	save_seed("elf", &seed);
	buffer__free(&small.names);
}
