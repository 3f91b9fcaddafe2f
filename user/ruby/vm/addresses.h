/* Finds a VM's globals and the ranges of its code, in stripped binaries as in the others. */
#pragma once

#include "ruby/version.h"
#include "ruby/vm/instructions.h"

/* Completes `vm`, whose layout is set. */
int addresses__find(struct ruby_vm *vm, const struct vm_instructions *instructions,
		    const struct image *image, struct ruby_version version, struct error *error);
