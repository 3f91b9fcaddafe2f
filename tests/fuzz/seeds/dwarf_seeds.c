/* Copies from a Ruby's DWARF only the types and members that the rules of a layout name. */
#include <dwarf.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "ruby/elf/dwarf_image.h"
#include "ruby/layout/layout_dwarf.h"
#include "ruby/layout/layout_rules.h"
#include "seeds.h"
#include "util/interner.h"

#define COMPRESSED_WITH_ZSTD 2

enum {
	INFO,
	ABBREV,
	STR,
	SECTIONS
};

struct small_dwarf {
	struct buffer sections[SECTIONS];
	struct interner wanted, taken, abbreviations, strings;
	struct number_map string_offsets;
	/* Of the current unit. */
	size_t unit_start;
	struct number_map new_offsets;
	struct type_use {
		size_t at;
		Dwarf_Die type;
	} * uses;
	size_t use_count, use_capacity;
};

static void want(struct small_dwarf *small, const char *path)
{
	for (size_t length; path && *path; path += length + !!path[length])
		interner__add(&small->wanted, path, length = strcspn(path, "."));
}

static bool is_wanted(const struct small_dwarf *small, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "";
	uint32_t number;

	return interner__find(&small->wanted, name, strlen(name), &number);
}

static void add_number(struct buffer *to, uint64_t number)
{
	do {
		buffer__append(to, &(uint8_t){ (number & 0x7f) | (number > 0x7f) << 7 }, 1);
	} while (number >>= 7);
}

static uint32_t string_offset(struct small_dwarf *small, const char *text)
{
	uint32_t number = interner__add_string(&small->strings, text);

	if (!number_map__get(&small->string_offsets, number)) {
		number_map__set(&small->string_offsets, number, small->sections[STR].length + 1);
		buffer__append(&small->sections[STR], text, strlen(text) + 1);
	}
	return number_map__get(&small->string_offsets, number) - 1;
}

/* Writes an entry without its children. Its type comes last, to be filled in later. */
static void copy_entry(struct small_dwarf *small, Dwarf_Die *die)
{
	static const int numbers[] = { DW_AT_byte_size,	      DW_AT_data_member_location,
				       DW_AT_data_bit_offset, DW_AT_bit_size,
				       DW_AT_bit_offset,      DW_AT_const_value };
	__cleanup(buffer__free) struct buffer shape = { 0 }, values = { 0 };
	struct buffer *info = &small->sections[INFO];
	size_t known = small->abbreviations.count;
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	Dwarf_Die type;
	bool has_type = dwarf_tag(die) != DW_TAG_pointer_type &&
			dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), &type);

	buffer__printf(&shape, "%c%c", dwarf_tag(die), dwarf_haschildren(die));
	if (dwarf_diename(die)) {
		buffer__printf(&shape, "%c%c", DW_AT_name, DW_FORM_strp);
		buffer__append(&values, &(uint32_t){ string_offset(small, dwarf_diename(die)) }, 4);
	}
	if (dwarf_hasattr(die, DW_AT_declaration))
		buffer__printf(&shape, "%c%c", DW_AT_declaration, DW_FORM_flag_present);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (dwarf_formudata(dwarf_attr(die, numbers[i], &attribute), &value))
			continue;
		buffer__printf(&shape, "%c%c", numbers[i], DW_FORM_udata);
		add_number(&values, value);
	}
	if (has_type)
		buffer__printf(&shape, "%c%c", DW_AT_type, DW_FORM_ref4);
	buffer__append(&shape, "\0", 2);
	value = interner__add(&small->abbreviations, shape.bytes, shape.length) + 1;
	if (value > known) {
		add_number(&small->sections[ABBREV], value);
		buffer__append(&small->sections[ABBREV], shape.bytes, shape.length);
	}
	add_number(info, value);
	buffer__append(info, values.bytes, values.length);
	if (has_type) {
		ARRAY_PUSH(small->uses, small->use_count, small->use_capacity,
			   (struct type_use){ info->length, type });
		buffer__append(info, "\0\0\0", 4);
	}
}

/* Returns its offset in the new unit. */
static uint32_t copy_type(struct small_dwarf *small, Dwarf_Die *type)
{
	uint32_t offset = number_map__get(&small->new_offsets, dwarf_dieoffset(type));
	Dwarf_Die child;

	if (offset)
		return offset;
	offset = small->sections[INFO].length - small->unit_start;
	number_map__set(&small->new_offsets, dwarf_dieoffset(type), offset);
	copy_entry(small, type);
	for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child))
		if (is_wanted(small, &child))
			copy_entry(small, &child);
	if (dwarf_haschildren(type))
		add_number(&small->sections[INFO], 0);
	return offset;
}

/* Whether it is the first to define a name that is wanted. An enum goes by its enumerators. */
static bool is_needed(struct small_dwarf *small, Dwarf_Die *die)
{
	size_t before = small->taken.count;
	int tag = dwarf_tag(die);
	Dwarf_Attribute attribute;
	Dwarf_Die other = *die;

	if (tag == DW_TAG_typedef)
		dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), &other);
	if (dwarf_tag(&other) == DW_TAG_structure_type &&
	    !dwarf_hasattr(&other, DW_AT_declaration) && is_wanted(small, die))
		interner__add_string(&small->taken, dwarf_diename(die));
	for (int end = tag != DW_TAG_enumeration_type || dwarf_child(die, &other); !end;
	     end = dwarf_siblingof(&other, &other))
		if (is_wanted(small, &other))
			interner__add_string(&small->taken, dwarf_diename(&other));
	return small->taken.count > before;
}

static void copy_unit(struct small_dwarf *small, Dwarf_Die *unit)
{
	const uint8_t header[12] = { [4] = 5, [6] = DW_UT_compile, [7] = sizeof(uint64_t) };
	struct buffer *info = &small->sections[INFO];
	uint32_t number;
	Dwarf_Die die;

	small->unit_start = info->length;
	small->use_count = 0;
	buffer__append(info, header, sizeof(header));
	copy_entry(small, unit);
	for (int end = dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die))
		if (is_needed(small, &die))
			copy_type(small, &die);
	for (size_t i = 0; i < small->use_count; i++) {
		die = small->uses[i].type;
		number = copy_type(small, &die);
		memcpy(info->bytes + small->uses[i].at, &number, sizeof(number));
	}
	add_number(info, 0);
	number = info->length - small->unit_start - sizeof(number);
	memcpy(info->bytes + small->unit_start, &number, sizeof(number));
	number_map__free(&small->new_offsets);
}

static void add_contents(struct buffer *to, const struct buffer *section, uint32_t compression)
{
	uLongf size = compressBound(section->length) + ZSTD_compressBound(section->length);
	__cleanup(cleanup_free) Bytef *packed = xcalloc(size, 1);

	if (!compression) {
		buffer__append(to, section->bytes, section->length);
		return;
	}
	if (compression == COMPRESSED_WITH_ZSTD)
		size = ZSTD_compress(packed, size, section->bytes, section->length, 1);
	else
		compress(packed, &size, (Bytef *)section->bytes, section->length);
	buffer__append(to, &(Elf64_Chdr){ compression, 0, section->length, 1 }, sizeof(Elf64_Chdr));
	buffer__append(to, packed, size);
}

/* Only the strings are compressed, which leaves the rest open to the fuzzer. */
static void save(const struct small_dwarf *small, Elf *original, const char *name,
		 uint32_t compression, const struct ruby_layout *expected)
{
	static const char names[][16] = { ".debug_info", ".debug_abbrev", ".debug_str", "" };
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[SECTIONS + 2];
	} headers = { .file = *elf64_getehdr(original) };
	__cleanup(buffer__free) struct buffer seed = { 0 };
	struct ruby_layout layout;
	struct error error = { .what = "it gives another layout" };
	Elf *elf;

	headers.file.e_phoff = headers.file.e_phnum = 0;
	headers.file.e_shoff = sizeof(headers.file);
	headers.file.e_shnum = SECTIONS + 2;
	headers.file.e_shstrndx = SECTIONS + 1;
	headers.sections[SECTIONS + 1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
						       .sh_offset = sizeof(headers),
						       .sh_size = sizeof(names) };
	buffer__append(&seed, &headers, sizeof(headers));
	buffer__append(&seed, names, sizeof(names));
	for (size_t i = 0; i < SECTIONS; i++) {
		size_t start = seed.length;

		add_contents(&seed, &small->sections[i], i == STR ? compression : 0);
		headers.sections[i + 1] =
			(Elf64_Shdr){ .sh_name = i * sizeof(names[0]),
				      .sh_type = SHT_PROGBITS,
				      .sh_flags = i == STR && compression ? SHF_COMPRESSED : 0,
				      .sh_offset = start,
				      .sh_size = seed.length - start };
	}
	memcpy(seed.bytes, &headers, sizeof(headers));
	elf = elf_memory(seed.bytes, seed.length);
	if (layout_dwarf__read(elf, &layout, NULL, &error) ||
	    memcmp(&layout, expected, sizeof(layout)) != 0)
		errx(EXIT_FAILURE, "too much was cut from a seed: %s", error.what);
	elf_end(elf);
	save_seed(name, &seed);
}

static void want_all(struct small_dwarf *small)
{
	want(small, "RClass.ptr.RUBY_FL_PROMOTED.BUILTIN_ATTR_LEAF");
	for (const struct layout_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		const char *paths[] = { rule->names[0], rule->names[1], rule->with, rule->unless,
					rule->origin };

		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			want(small, paths[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		want(small, constants[i].name);
}

void make_seeds(const struct image *ruby)
{
	__cleanup(dwarf_image__close) struct dwarf_image image = { 0 };
	struct small_dwarf small = { 0 };
	struct ruby_layout layout;
	Elf *elf = ruby->file->elf;
	struct error error;
	Dwarf_Die unit;

	if (layout_dwarf__read(elf, &layout, NULL, &error) ||
	    dwarf_image__open(&image, elf, &error))
		return;
	want_all(&small);
	for (Dwarf_CU *at = NULL; !dwarf_get_units(image.dwarf, at, &at, NULL, NULL, &unit, NULL);)
		for (const char *const *name = units; *name; name++)
			if (strcmp(basename(dwarf_diename(&unit) ?: ""), *name) == 0)
				copy_unit(&small, &unit);
	add_number(&small.sections[ABBREV], 0);
	save(&small, elf, "plain", 0, &layout);
	save(&small, elf, "zlib", ELFCOMPRESS_ZLIB, &layout);
	save(&small, elf, "zstd", COMPRESSED_WITH_ZSTD, &layout);
	for (size_t i = 0; i < SECTIONS; i++)
		buffer__free(&small.sections[i]);
	interner__free(&small.wanted);
	interner__free(&small.taken);
	interner__free(&small.abbreviations);
	interner__free(&small.strings);
	number_map__free(&small.string_offsets);
	free(small.uses);
}
