/* The structs and enumerators of a few compile units of an untrusted file, by name. */
#pragma once

#include <libelf.h>

#include "util/error.h"

struct dwarf_types;

/* Where a member lies in the outermost struct of its path. */
struct dwarf_place {
	uint64_t bit_offset;
	uint64_t bit_size; /* of one element, for an array */
	bool is_bit_field;
};

/*
 * Indexes the units whose file has one of the base names in `units`, which ends with NULL. Returns
 * -ENOENT when the file has no DWARF. The caller frees `*types`, whatever the result.
 */
int dwarf_types__open(struct dwarf_types **types, Elf *elf, const char *const *units,
		      struct error *error);
void dwarf_types__free(struct dwarf_types *types);

/* `path` is a struct's tag or typedef, then any members: "rb_thread_struct.unblock.func". */
bool dwarf_types__place(struct dwarf_types *types, const char *path, struct dwarf_place *place);
bool dwarf_types__enumerator(struct dwarf_types *types, const char *name, uint64_t *value);

/*
 * Fails once anything was damaged or over a limit. A name that was not found is known to be absent
 * only while this succeeds.
 */
int dwarf_types__status(const struct dwarf_types *types, struct error *error);
