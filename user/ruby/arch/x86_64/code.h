/* Decoded x86-64 functions, in the little detail that finding addresses and probe sites needs. */
#pragma once

#include <capstone/capstone.h>

#include "ruby/arch/probe_sites.h"
#include "ruby/arch/x86_64/registers.h"
#include "ruby/elf/image.h"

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

/* From Capstone's forms. */
int code__register(unsigned int name);
struct operand code__operand(const cs_insn *raw, const cs_x86_op *from);

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to `target` or on */
	FLOW_JUMP,   /* to `target`, which is 0 if the jump is indirect */
	FLOW_CALL,   /* likewise */
	FLOW_STOP,   /* a return or a trap */
};

struct instruction {
	uint64_t address;
	uint64_t target;
	x86_insn id; /* X86_INS_INVALID for most of those in encoding.h */
	enum flow flow;
	uint8_t size;
	bool writes_flags;
	uint16_t writes;	    /* REGISTER_BITs; a call writes all that it may */
	struct operand operands[3]; /* the destination first */
};

/* The instructions of one or more functions, in address order. */
struct code {
	struct instruction *instructions;
	size_t count;
	size_t capacity;
};

/*
 * Adds the function that contains `address`, decoded from its first byte to its last. False, with
 * nothing added, if there is no such function or any of it does not decode.
 */
bool code__add_function(struct code *code, const struct image *image, uint64_t address);
void code__free(struct code *code);

/* The instruction that starts at `address`, or NULL. */
const struct instruction *code__at(const struct code *code, uint64_t address);
/* The instruction that follows in memory, or NULL. */
const struct instruction *code__next(const struct code *code, const struct instruction *from);

/* Whether a memory operand of any instruction is this address in the file. */
bool code__names(const struct code *code, uint64_t address);

/*
 * The first address in `range` of four bytes that would be a reference to `target` if they ended an
 * instruction, or 0. Only decoding can tell whether they do.
 */
uint64_t code__find_reference(const struct image *image, struct address_range range,
			      uint64_t target);

/* Where a call or jump goes within the file, through the PLT or GOT if need be, or 0. */
uint64_t instruction__destination(const struct instruction *instruction, const struct image *image);

/* The address in the file that a memory operand names, or 0. */
uint64_t instruction__address(const struct instruction *instruction);

static inline bool operand__is_register(const struct operand *operand, int reg)
{
	return operand->kind == OPERAND_REGISTER && operand->reg == reg;
}

/* Whether the kernel has to single-step it under a probe, where it emulates others. */
static inline bool instruction__is_stepped(const struct instruction *instruction)
{
	return !instruction->target && instruction->id != X86_INS_PUSH;
}

static inline struct probe_site instruction__site(const struct instruction *at,
						  enum probe_role role, int detail)
{
	return (struct probe_site){ at->address, role, detail, instruction__is_stepped(at) };
}

/* The register that this instruction copies whole into another, or NO_REGISTER. */
int instruction__copies(const struct instruction *instruction);
