/* An instruction of any CPU, in the little detail that finding addresses and probe sites needs. */
#pragma once

#include "registers.h"
#include "util/common.h"

#define REGISTER_BIT(number) ((number) < 0 ? 0U : 1U << (number))

enum operand_kind {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_CONSTANT,
	OPERAND_MEMORY,
};

struct operand {
	enum operand_kind kind;
	int reg; /* or a memory operand's base; none for an address in the file */
	uint8_t size;
	bool indexed;
	bool thread_local;
	int64_t value; /* the constant, displacement or address */
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to `target` or on */
	FLOW_JUMP,   /* to `target`, which is 0 if the jump is indirect */
	FLOW_CALL,   /* likewise */
	FLOW_STOP,   /* a return or a trap */
};

enum effect {
	EFFECT_OTHER,
	EFFECT_NOTHING,
	EFFECT_MOVE,	/* which extends with zeros */
	EFFECT_ADDRESS, /* of its memory operand */
	EFFECT_COMPARE, /* the zero flag then says whether its two operands are equal */
	/* These four have two sources after their destination. */
	EFFECT_ADD,
	EFFECT_AND,
	EFFECT_SHIFT_RIGHT,
	EFFECT_EXTRACT, /* the last has the first bit in one byte, and how many in the next */
	EFFECT_RETURN,
	EFFECT_IF_EQUAL,
	EFFECT_IF_UNEQUAL,
	/* These two test their first operand, and leave the flags alone. */
	EFFECT_IF_ZERO,
	EFFECT_IF_NOT_ZERO,
};

struct instruction {
	uint64_t address;
	uint64_t target;
	enum effect effect;
	enum flow flow;
	uint8_t size;
	bool writes_flags;
	bool is_stepped; /* under a probe, where the kernel emulates others */
	bool is_refused; /* the kernel may not take a probe there */
	bool is_base;	 /* the address that it gives is one from which others are reached */
	uint32_t writes; /* REGISTER_BITs; a call writes all that it may */
	struct operand operands[3]; /* the destination first */
};

static inline bool operand__is_register(const struct operand *operand, int reg)
{
	return operand->kind == OPERAND_REGISTER && operand->reg == reg;
}

/* The address in the file that a memory operand names, or 0. */
static inline uint64_t instruction__address(const struct instruction *instruction)
{
	for (size_t i = 0; i < ARRAY_SIZE(instruction->operands); i++) {
		const struct operand *operand = &instruction->operands[i];

		if (operand->kind == OPERAND_MEMORY && operand->reg == NO_REGISTER &&
		    !operand->indexed && !operand->thread_local)
			return operand->value;
	}
	return 0;
}

/* The instructions of one or more functions, in address order. */
struct code {
	struct instruction *instructions;
	size_t count;
	size_t capacity;
};
