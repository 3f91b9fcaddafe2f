/* Proofs about a register's value, by following every path that leads to an instruction. */
#pragma once

#include "ruby/code/code.h"

/*
 * Whether the zero flag is set, or the branch's own operand is 0, when control passes from `branch`
 * to `to`: 1, 0, or -1 if unknown.
 */
int paths__zero_flag(const struct instruction *branch, const struct instruction *to);
int paths__zero_operand(const struct instruction *branch, const struct instruction *to);

/* Whether this is `cmp reg, constant` on all 64 bits. */
bool paths__compares(const struct instruction *instruction, int reg, uint64_t constant);

/* Proofs about one piece of code, within a bound on their work that no binary can stretch. */
struct prover {
	const struct code *code;
	struct jump *jumps; /* in the order of their targets */
	size_t jump_count, jump_capacity;
	size_t steps; /* in all proofs so far */
};

/* Call this on a zeroed struct, and again whenever the code has changed. */
void prover__set_code(struct prover *prover, const struct code *code);
void prover__free(struct prover *prover);

/* If so, answers may have been "no" for want of time, and none can be relied on. */
bool prover__gave_up(const struct prover *prover);

/*
 * Whether this calls JIT code. The VM's other indirect calls go through pointers that are never
 * NULL; this one's target, or the third argument of ZJIT's trampoline, has just been checked.
 */
bool paths__calls_jit(struct prover *prover, const struct instruction *call);

enum origin {
	ORIGIN_JIT_ALONE,    /* every path comes from a call of JIT code, with its result */
	ORIGIN_JIT_OR_NEVER, /* the others cannot meet the condition */
	ORIGIN_UNKNOWN,
};

/*
 * Where the value comes from, when `reg` holds Qundef at `site` and, with `zero_flag`, that flag is
 * set too.
 */
enum origin paths__origin(struct prover *prover, const struct instruction *site, int reg,
			  bool zero_flag, uint64_t qundef);

/*
 * Whether every path to `site` either has made no call since the function's `entry`, or still has
 * its last call's return address, and came with Qundef if that was a call
 * of JIT code.
 */
bool paths__last_call_tells(struct prover *prover, const struct instruction *site, uint64_t entry,
			    uint64_t qundef);
