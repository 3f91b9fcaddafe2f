/* Where a Ruby's layout comes from: the binary's own DWARF, or the table of known releases. */
#pragma once

#include <libelf.h>

#include "layout.h"
#include "util/error.h"

struct ruby_version {
	unsigned int major, minor, patch;
};

/*
 * Reads the layout from the DWARF in `elf`, which is untrusted. Returns -ENOENT, quickly, when
 * there is none for the VM's C code, and another negative errno when it is there but unusable.
 */
int layout_dwarf__read(Elf *elf, struct ruby_layout *layout, struct error *error);

/*
 * The layout of the release, or of the closest known one in its series. Sets `*seen` to whether the
 * table was generated from this very release. Returns NULL for an unknown series.
 */
const struct ruby_layout *layout_table__find(struct ruby_version version, bool *seen);

/* The series in the table, for messages: "2.5 to 4.0". */
const char *known_layouts__series(void);
