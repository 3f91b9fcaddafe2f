#include "ruby/elf/dwarf_types.h"

#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ruby/elf/dwarf_image.h"
#include "util/clock.h"
#include "util/interner.h"
#include "util/text.h"

#define MAX_NAME_LENGTH 64
#define MAX_NAMES 200000
#define MAX_TYPE_CHAIN 16
#define MAX_UNIT_BYTES (8 << 20)
#define MAX_ATTRIBUTES 32
#define MAX_STRUCT_BYTES (1U << 30)
#define MAX_CPU_NS (2 * NS_PER_S)

struct named_dies {
	struct interner names;
	Dwarf_Die *dies; /* by the number of the name */
	size_t count, capacity;
};

struct dwarf_types {
	struct dwarf_image image;
	struct named_dies structs, enumerators;
	struct Dwarf_CU *checked_unit;
	uint64_t cpu_deadline;
	uint64_t last_tick;
	const char *fault; /* the first thing that was wrong with the file */
};

static bool fail(struct dwarf_types *types, const char *fault)
{
	if (!types->fault)
		types->fault = fault;
	return false;
}

/* Asked before each step. The CPU clock costs a system call, so it is read once a tick. */
static bool may_continue(struct dwarf_types *types)
{
	uint64_t tick = clock__read(CLOCK_MONOTONIC_COARSE);

	if (tick != types->last_tick && clock__read(CLOCK_THREAD_CPUTIME_ID) > types->cpu_deadline)
		fail(types, "it takes too long to read");
	types->last_tick = tick;
	return !types->fault;
}

/* One step of libdw can cost a unit's size times the attributes of an entry, so bound both. */
static bool check_unit(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Off start, end;
	size_t length, count;
	Dwarf_Die unit;

	if (die->cu == types->checked_unit)
		return true;
	start = dwarf_dieoffset(die) - dwarf_cuoffset(die);
	if (!dwarf_diecu(die, &unit, NULL, NULL) ||
	    dwarf_nextcu(types->image.dwarf, start, &end, NULL, NULL, NULL, NULL))
		return fail(types, "a unit is damaged");
	if (end - start > MAX_UNIT_BYTES)
		return fail(types, "a unit is too large");
	for (Dwarf_Off offset = 0; may_continue(types); offset += length) {
		Dwarf_Abbrev *abbrev = dwarf_getabbrev(&unit, offset, &length);

		if (abbrev == DWARF_END_ABBREV) {
			types->checked_unit = die->cu;
			return true;
		}
		if (!abbrev || dwarf_getattrcnt(abbrev, &count) || count > MAX_ATTRIBUTES)
			return fail(types, "an abbreviation is damaged");
	}
	return false;
}

static bool stepped(struct dwarf_types *types, int result)
{
	return result < 0 ? fail(types, "an entry is damaged") : result == 0 && may_continue(types);
}

static bool first_child(struct dwarf_types *types, Dwarf_Die *parent, Dwarf_Die *child)
{
	return check_unit(types, parent) && stepped(types, dwarf_child(parent, child));
}

static bool next_sibling(struct dwarf_types *types, Dwarf_Die *die)
{
	return stepped(types, dwarf_siblingof(die, die));
}

/* Returns "" for an entry with no name. */
static const char *name_of(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name;

	if (!dwarf_attr(die, DW_AT_name, &attribute))
		return "";
	name = dwarf_formstring(&attribute);
	if (!name)
		fail(types, "a name is damaged or in another file");
	return name ?: "";
}

/* Leaves `*value` alone when the entry has no such attribute. */
static bool read_number(struct dwarf_types *types, Dwarf_Die *die, int name, uint64_t *value)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	return dwarf_formudata(&attribute, value) == 0 || fail(types, "a number is damaged");
}

static Dwarf_Die *find(const struct named_dies *table, const char *name, size_t length)
{
	uint32_t number;

	return interner__find(&table->names, name, length, &number) ? &table->dies[number] : NULL;
}

static void add(struct dwarf_types *types, struct named_dies *table, Dwarf_Die *named,
		Dwarf_Die *die)
{
	const char *name = name_of(types, named);
	size_t length = strnlen(name, MAX_NAME_LENGTH);

	if (!length || length == MAX_NAME_LENGTH || find(table, name, length))
		return;
	if (table->count >= MAX_NAMES) {
		fail(types, "it has too many names");
		return;
	}
	interner__add(&table->names, name, length);
	ARRAY_PUSH(table->dies, table->count, table->capacity, *die);
}

static bool follow_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, DW_AT_type, &attribute) && dwarf_formref_die(&attribute, type);
}

static bool is_defined_struct(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_structure_type && !dwarf_hasattr(die, DW_AT_declaration);
}

static void index_entry(struct dwarf_types *types, Dwarf_Die *die)
{
	Dwarf_Die other;

	if (is_defined_struct(die)) {
		add(types, &types->structs, die, die);
	} else if (dwarf_tag(die) == DW_TAG_typedef) {
		if (follow_type(die, &other) && is_defined_struct(&other))
			add(types, &types->structs, die, &other);
	} else if (dwarf_tag(die) == DW_TAG_enumeration_type) {
		for (bool more = first_child(types, die, &other); more;
		     more = next_sibling(types, &other))
			add(types, &types->enumerators, &other, &other);
	}
}

/* Not dwarf_get_units(), which opens the .dwo file that a skeleton unit names. */
static void index_units(struct dwarf_types *types, const char *const *units)
{
	Dwarf *dwarf = types->image.dwarf;
	Dwarf_Die unit, die;
	size_t header_size;

	for (Dwarf_Off offset = 0, next;
	     stepped(types, dwarf_nextcu(dwarf, offset, &next, &header_size, NULL, NULL, NULL));
	     offset = next) {
		if (!dwarf_offdie(dwarf, offset + header_size, &unit) ||
		    dwarf_tag(&unit) != DW_TAG_compile_unit ||
		    !text__is_among(basename(name_of(types, &unit)), units))
			continue;
		for (bool more = first_child(types, &unit, &die); more;
		     more = next_sibling(types, &die))
			index_entry(types, &die);
	}
}

int dwarf_types__open(struct dwarf_types **types, Elf *elf, const char *const *units,
		      struct error *error)
{
	int err;

	*types = xcalloc(1, sizeof(**types));
	err = dwarf_image__open(&(*types)->image, elf, error);
	if (err)
		return err;
	(*types)->cpu_deadline = clock__read(CLOCK_THREAD_CPUTIME_ID) + MAX_CPU_NS;
	index_units(*types, units);
	return dwarf_types__status(*types, error);
}

static void free_table(struct named_dies *table)
{
	interner__free(&table->names);
	free(table->dies);
}

void dwarf_types__free(struct dwarf_types *types)
{
	if (!types)
		return;
	free_table(&types->structs);
	free_table(&types->enumerators);
	dwarf_image__close(&types->image);
	free(types);
}

/* The member's type, behind any typedefs, qualifiers and array bounds. */
static bool plain_type(struct dwarf_types *types, Dwarf_Die *member, Dwarf_Die *type)
{
	*type = *member;
	for (int i = 0; i < MAX_TYPE_CHAIN && follow_type(type, type); i++) {
		int tag = dwarf_tag(type);

		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
		    tag != DW_TAG_volatile_type && tag != DW_TAG_atomic_type &&
		    tag != DW_TAG_restrict_type && tag != DW_TAG_array_type)
			return true;
	}
	return fail(types, "a member's type is damaged or in another file");
}

static uint64_t bits_in(struct dwarf_types *types, Dwarf_Die *type)
{
	uint64_t bytes = dwarf_tag(type) == DW_TAG_pointer_type ? sizeof(uint64_t) : 0;

	read_number(types, type, DW_AT_byte_size, &bytes);
	if (bytes > MAX_STRUCT_BYTES)
		fail(types, "a type is too large");
	return bytes * 8;
}

static void add_member(struct dwarf_types *types, Dwarf_Die *member, Dwarf_Die *type,
		       struct dwarf_place *place)
{
	uint64_t bytes = 0, bits = 0, from_top;

	place->bit_size = bits_in(types, type);
	read_number(types, member, DW_AT_data_member_location, &bytes);
	read_number(types, member, DW_AT_data_bit_offset, &bits);
	place->is_bit_field = read_number(types, member, DW_AT_bit_size, &place->bit_size);
	/* The older form counts from the most significant bit of the word that holds the field. */
	if (read_number(types, member, DW_AT_bit_offset, &from_top))
		bits = (bits_in(types, member) ?: bits_in(types, type)) - from_top -
		       place->bit_size;
	if (bytes > MAX_STRUCT_BYTES || bits / 8 > MAX_STRUCT_BYTES)
		fail(types, "a member lies outside its struct");
	place->bit_offset += bytes * 8 + bits;
}

static bool find_member(struct dwarf_types *types, Dwarf_Die *parent, const char *name,
			size_t length, Dwarf_Die *member)
{
	for (bool more = first_child(types, parent, member); more;
	     more = next_sibling(types, member)) {
		const char *found = name_of(types, member);

		if (dwarf_tag(member) == DW_TAG_member && strncmp(found, name, length) == 0 &&
		    !found[length])
			return true;
	}
	return false;
}

bool dwarf_types__place(struct dwarf_types *types, const char *path, struct dwarf_place *place)
{
	size_t length = strcspn(path, ".");
	Dwarf_Die *entry = find(&types->structs, path, length);
	Dwarf_Die type, member;

	if (!entry)
		return false;
	type = *entry;
	*place = (struct dwarf_place){ .bit_size = bits_in(types, &type) };
	while (path[length]) {
		path += length + 1;
		length = strcspn(path, ".");
		if (!find_member(types, &type, path, length, &member) ||
		    !plain_type(types, &member, &type))
			return false;
		add_member(types, &member, &type, place);
	}
	return !types->fault;
}

bool dwarf_types__enumerator(struct dwarf_types *types, const char *name, uint64_t *value)
{
	Dwarf_Die *entry = find(&types->enumerators, name, strlen(name));

	return entry && read_number(types, entry, DW_AT_const_value, value);
}

int dwarf_types__status(const struct dwarf_types *types, struct error *error)
{
	if (types->fault)
		return error__set(error, -EINVAL, "cannot use the DWARF: %s", types->fault);
	return 0;
}
