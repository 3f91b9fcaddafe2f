/*
 * Reads the fields of an arm64 instruction. Capstone 4 lacks all that came after Armv8.0, such as
 * atomics and pointer authentication.
 */
#pragma once

#include "ruby/arch/instruction.h"

#define INSTRUCTION_BYTES 4
#define PAGE_OFFSET_MASK 0xfffULL /* of adrp's pages, whatever the kernel's are */

enum opcode {
	OPCODE_UNKNOWN, /* only `writes` and `sets_flags` are set, to all that it may change */
	OPCODE_HINT,	/* or a barrier or a prefetch */
	OPCODE_VECTOR,	/* of the others, any with a vector register but a load or a store */
	OPCODE_PAGE,	/* adrp */
	OPCODE_ADDRESS, /* adr */
	OPCODE_INSERT,	/* movk: `value`, shifted by `amount` */
	OPCODE_THREAD_POINTER,

	/* d = n and the second operand. Each mov is an ADD or an OR. */
	OPCODE_ADD,
	OPCODE_SUBTRACT,
	OPCODE_AND,
	OPCODE_OR,
	OPCODE_XOR,

	/* `variant` has the encoding's own field for which it is. */
	OPCODE_WITH_CARRY,
	OPCODE_BITFIELD, /* with immr in `amount`, and imms in `value` */
	OPCODE_EXTRACT,
	OPCODE_ONE_SOURCE,
	OPCODE_TWO_SOURCES,
	OPCODE_MULTIPLY,
	OPCODE_SELECT,
	OPCODE_COMPARE_IF, /* with the flags for otherwise in `amount` */

	/* Of d, and in a pair of a, at n and the second operand. */
	OPCODE_LOAD,
	OPCODE_STORE,	    /* an exclusive one gives its status to `status` */
	OPCODE_ATOMIC,	    /* d gets what was there, and a works on it */
	OPCODE_EXCHANGE_IF, /* a is stored if d was there */

	/* To `value`, or if n is a register to that. */
	OPCODE_JUMP,
	OPCODE_CALL,
	OPCODE_RETURN,
	OPCODE_IF,	 /* `condition` */
	OPCODE_IF_ZERO,	 /* n; or with `inverts`, if not */
	OPCODE_IF_CLEAR, /* bit `amount` of n; likewise */
	OPCODE_TRAP,
};

/* The first four and the next eight are in the order of their encodings. */
enum modifier {
	SHIFT_LEFT,
	SHIFT_RIGHT,
	SHIFT_SIGNED,
	ROTATE,
	EXTEND_UNSIGNED,
	EXTEND_SIGNED = EXTEND_UNSIGNED + 4,
};

enum write_back {
	NO_WRITE_BACK,
	WRITE_BACK_BEFORE,
	WRITE_BACK_AFTER,
};

struct operation {
	uint32_t word;
	uint32_t writes; /* REGISTER_BITs, but for those that a callee may change */
	enum opcode opcode;
	int d, n, m, a, status;
	/* The second operand is m, modified by `amount`, plus `value`, and then perhaps inverted.
	 */
	int64_t value;
	enum modifier modifier;
	enum write_back write_back;
	uint8_t amount, variant, condition;
	uint8_t size;	     /* in bytes, of the registers, or of each one's place in memory */
	uint8_t signed_size; /* to which a load extends the sign, or 0 */
	bool inverts, sets_flags;
	bool is_pair, is_vector;
	bool is_simulated; /* by the kernel, under a probe */
	bool is_refused;   /* it takes no probe */
};

static inline uint32_t bits_of(uint32_t word, unsigned int first, unsigned int count)
{
	return word >> first & ((1U << count) - 1);
}

static inline uint64_t low_bits(unsigned int count)
{
	return count < 64 ? (1ULL << count) - 1 : ~0ULL;
}

static inline int64_t with_sign(uint64_t value, unsigned int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

struct operation operation__of(uint32_t word, uint64_t address);

/* Whether it only gives d the number `value`. */
bool operation__is_constant(const struct operation *operation);
/* The register that it only copies to d, or NO_REGISTER. */
int operation__copied(const struct operation *operation);
