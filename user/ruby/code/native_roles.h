/* Finds the code in which the VM enters Ruby code or calls a C method. It needs no symbol. */
#pragma once

#include "ruby/elf/image.h"
#include "unwinding.h"

void native_roles__find(struct vm_roles *roles, const struct image *image,
			const struct ruby_vm *vm);
