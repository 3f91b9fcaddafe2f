/* Reads a Ruby's layout from its binary's own DWARF, by the rules of layout_rules.h. */
#pragma once

#include <libelf.h>

#include "layout.h"
#include "util/error.h"

/*
 * Reads the layout from the DWARF in `elf`, which is untrusted. Returns -ENOENT, quickly, when
 * there is none for the VM's C code, and another negative errno when it is there but unusable.
 */
int layout_dwarf__read(Elf *elf, struct ruby_layout *layout, struct error *error);
