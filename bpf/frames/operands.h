/*
 * The classes at an exit or a dynamic call. Call these after finish_walk. They set key->operands,
 * or leave it 0: the count itself never depends on them.
 */
#pragma once

#include "core/maps.h"

/* For the instruction at which walk->cfp stands, whose handler is in `key`. */
int add_exit_operands(struct walk *walk, struct count_key *key, __u32 binary);
/* For the innermost call on the stack that JIT code made through dynamic dispatch. */
int add_dispatch(struct walk *walk, struct count_key *key, __u32 binary);

/* Puts the class of the value that is stored at `address` in walk->operands.classes[index]. */
int describe_operand(struct walk *walk, __u32 index, __u64 address);
int describe_class(struct walk *walk, struct operand_class *to, __u64 class);
