/* Proofs about a register's value, by following every path that leads to an instruction. */
#pragma once

#include "ruby/x86_64/code.h"

/* Whether the zero flag is set when control passes from `branch` to `to`: 1, 0, or -1 if unknown.
 */
int paths__zero_flag(const struct instruction *branch, const struct instruction *to);

/* Whether this is `cmp reg, constant` on all 64 bits. */
bool paths__compares(const struct instruction *instruction, int reg, uint64_t constant);

/*
 * Whether this calls JIT code. The VM's other indirect calls go through pointers that are never
 * NULL; this one's target, or the third argument of ZJIT's trampoline, has just been checked.
 */
bool paths__calls_jit(const struct code *code, const struct instruction *call);

enum origin {
	ORIGIN_JIT_ALONE,    /* every path comes from a call of JIT code, with its result */
	ORIGIN_JIT_OR_NEVER, /* the others cannot meet the condition */
	ORIGIN_UNKNOWN,
};

/*
 * Where the value comes from, when `reg` holds Qundef at `site` and, with `zero_flag`, that flag is
 * set too.
 */
enum origin paths__origin(const struct code *code, const struct instruction *site, int reg,
			  bool zero_flag, uint64_t qundef);
