/* Reads a Ruby's layout from its binary's own DWARF, by the rules of layout_rules.h. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#include "ruby_vm.h"
#include "util/error.h"

/*
 * Reads the layout from the DWARF in `elf`, which is untrusted. Returns -ENOENT, quickly, when
 * there is none for the VM's C code, and another negative errno when it is there but unusable.
 * `unconfirmed`, unless NULL, gets each enum vm_feature whose assumptions the DWARF does not show.
 */
int layout_dwarf__read(Elf *elf, struct ruby_layout *layout, uint64_t *unconfirmed,
		       struct error *error);
