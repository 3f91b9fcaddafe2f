#include "ruby/layout/layout_dwarf.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "ruby/elf/dwarf_types.h"
#include "ruby/layout/layout_rules.h"
#include "util/log.h"

#define MAX_OFFSET 65535

static bool exists(struct dwarf_types *types, const char *path)
{
	struct dwarf_place place;

	return dwarf_types__place(types, path, &place);
}

static bool measure(struct dwarf_types *types, const char *name, enum dwarf_measure how,
		    const char *origin, int64_t *value)
{
	struct dwarf_place place, start = {};

	if (how == VALUE || how == MAGIC) {
		if (!dwarf_types__enumerator(types, name, (uint64_t *)value))
			return false;
		if (how == MAGIC)
			*value &= RUBY_FRAME_MAGIC_MASK;
		return true;
	}
	if (!dwarf_types__place(types, name, &place) ||
	    (origin && !dwarf_types__place(types, origin, &start)))
		return false;
	if (how == SIZE || how == BIT_SIZE)
		*value = (int64_t)place.bit_size;
	else
		*value = (int64_t)place.bit_offset - (int64_t)start.bit_offset;
	if (how == SIZE || how == OFFSET)
		*value /= 8;
	return true;
}

static bool is_in_bounds(const struct layout_rule *rule, int64_t value)
{
	int64_t lowest = rule->origin ? -MAX_OFFSET : rule->measure == SIZE;
	int64_t highest = rule->measure == BIT_OFFSET ? MAX_OFFSET * 8 : MAX_OFFSET;

	return value >= lowest && value <= (rule->measure == VALUE ? INT32_MAX : highest) &&
	       value != LAYOUT_ABSENT;
}

static bool is_readable(struct dwarf_types *types, const struct layout_rule *rule, const char *name)
{
	struct dwarf_place place;

	return rule->measure != OFFSET ||
	       (dwarf_types__place(types, name, &place) && !place.is_bit_field &&
		(!rule->width || place.bit_size == rule->width * 8ULL));
}

/* RCLASS_EXT() is a macro. Wherever it has a field in the layout, it points just past RClass. */
static bool add_class_size(struct dwarf_types *types, const struct layout_rule *rule,
			   const char *name, int64_t *value)
{
	int64_t size;

	if (strncmp(name, CLASS_EXTENSION, strlen(CLASS_EXTENSION)) != 0)
		return true;
	if (exists(types, "RClass.ptr") ||
	    !measure(types, "RClass", rule->measure == OFFSET ? SIZE : BIT_SIZE, NULL, &size))
		return false;
	*value += size;
	return true;
}

static int apply_rule(struct dwarf_types *types, const struct layout_rule *rule, __s32 *slot,
		      struct error *error)
{
	*slot = LAYOUT_ABSENT;
	if (rule->with && !exists(types, rule->with))
		return 0;
	for (size_t i = 0; i < MAX_NAMES && rule->names[i]; i++) {
		const char *name = rule->names[i];
		int64_t value;

		if (!measure(types, name, rule->measure, rule->origin, &value))
			continue;
		if (!is_readable(types, rule, name) || !add_class_size(types, rule, name, &value))
			return error__set(error, -EINVAL, "%s has an unexpected type", name);
		if (!is_in_bounds(rule, value))
			return error__set(error, -ERANGE, "%s is out of bounds: %" PRId64, name,
					  value);
		*slot = rule->usual && value == rule->usual ? LAYOUT_ABSENT : (__s32)value;
		return 0;
	}
	if (rule->optional || (rule->unless && exists(types, rule->unless)))
		return 0;
	return error__set(error, -EINVAL, "the DWARF lacks %s, for %s", rule->names[0],
			  rule->field);
}

static int confirm(struct dwarf_types *types, const struct constant *constant, struct error *error)
{
	int64_t value;

	if (!measure(types, constant->name, constant->measure, constant->origin, &value) ||
	    value == constant->value)
		return 0;
	return error__set(error, -ENOTSUP, "%s is %" PRId64 " in this Ruby, not %" PRId64,
			  constant->name, value, constant->value);
}

/* RUBY_FL_PROMOTED covers both age bits where there are two. */
static int confirm_promoted(struct dwarf_types *types, struct error *error)
{
	struct constant promoted = SAME_NAME(RUBY_FL_PROMOTED);
	uint64_t second;

	if (dwarf_types__enumerator(types, "RUBY_FL_PROMOTED1", &second))
		promoted.value |= RUBY_FL_PROMOTED1;
	return confirm(types, &promoted, error);
}

/* It was smaller in 3.1, where nothing that the walker reads is behind one. */
static int confirm_darray(struct dwarf_types *types, struct error *error)
{
	const struct constant header = { "rb_darray_meta", SIZE, RUBY_DARRAY_DATA, NULL };

	return exists(types, "sym_id_entry") ? confirm(types, &header, error) : 0;
}

/* An optional enumerator is absent only if the compiler kept the enum that would hold it. */
static int require_enums(struct dwarf_types *types, struct error *error)
{
	const char *missing = NULL;
	uint64_t value;

	if (!dwarf_types__enumerator(types, "RSTRING_NOEMBED", &value))
		missing = "ruby_rstring_flags";
	else if (exists(types, BODY ".builtin_attrs") &&
		 !dwarf_types__enumerator(types, "BUILTIN_ATTR_LEAF", &value))
		missing = "rb_builtin_attr";
	return missing ? error__set(error, -EINVAL, "the DWARF lacks enum %s", missing) : 0;
}

/* A frame's iseq took this name when ZJIT stopped writing it. */
static int require_zjit_frame(struct dwarf_types *types, struct error *error)
{
	if (exists(types, FRAME "._iseq") && exists(types, BODY ".zjit_payload") &&
	    !exists(types, ZJIT_FRAME))
		return error__set(error, -EINVAL, "the DWARF lacks " ZJIT_FRAME);
	return 0;
}

static uint64_t unconfirmed_features(struct dwarf_types *types)
{
	uint64_t features = 0;

	for (size_t i = 0; i < ARRAY_SIZE(assumptions); i++) {
		const struct constant *constant = &assumptions[i].constant;
		int64_t value;

		if (measure(types, constant->name, constant->measure, constant->origin, &value) &&
		    value == constant->value)
			continue;
		log__debug("layout: the DWARF does not show %s as %" PRId64, constant->name,
			   constant->value);
		features |= assumptions[i].feature;
	}
	return features;
}

static int read_layout(struct dwarf_types *types, struct ruby_layout *layout, struct error *error)
{
	int err = 0;

	if (!exists(types, FRAME))
		return error__set(error, -ENOENT, "the file has no DWARF for the Ruby VM");
	for (size_t i = 0; !err && i < ARRAY_SIZE(rules); i++)
		err = apply_rule(types, &rules[i], (__s32 *)((char *)layout + rules[i].slot),
				 error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(constants); i++)
		err = confirm(types, &constants[i], error);
	err = err ?: confirm_promoted(types, error) ?: confirm_darray(types, error);
	return err ?: require_enums(types, error) ?: require_zjit_frame(types, error);
}

int layout_dwarf__read(Elf *elf, struct ruby_layout *layout, uint64_t *unconfirmed,
		       struct error *error)
{
	struct ruby_layout found;
	struct dwarf_types *types;
	int err = dwarf_types__open(&types, elf, units, error);

	if (!err) {
		err = read_layout(types, &found, error);
		if (!err && unconfirmed)
			*unconfirmed = unconfirmed_features(types);
		/* Damage explains a missing field better than its absence does. */
		err = dwarf_types__status(types, error) ?: err;
	}
	dwarf_types__free(types);
	if (!err)
		*layout = found;
	return err;
}
