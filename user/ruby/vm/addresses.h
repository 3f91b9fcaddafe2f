/* Finds a VM's globals and the ranges of its code, in stripped binaries as in the others. */
#pragma once

#include "ruby/binary.h"

/* Completes binary->vm, whose layout is set, as are the binary's instructions. */
int addresses__find(struct ruby_binary *binary, const struct image *image,
		    struct ruby_version version, struct error *error);
