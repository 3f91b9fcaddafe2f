/* Evidence of why an instruction left JIT code. Values are only tested here, and never kept. */
#pragma once

#include "core/maps.h"

/*
 * Makes an enum exit_check for the instruction at which walk->cfp stands, which is `length` words
 * long. `first` is the address of its first operand. Gives an enum exit_evidence, or 0 if it could
 * not tell.
 */
int check_exit(struct walk *walk, __u32 check, __u64 first, __u32 length);
