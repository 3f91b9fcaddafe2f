/* The emulator's processor: what the plain integer instructions do to registers and memory. */
#pragma once

#include "ruby/arch/emulated_memory.h"
#include "ruby/arch/x86_64/code.h"

struct cpu {
	uint64_t registers[REGISTER_COUNT];
	uint64_t vectors[REGISTER_COUNT][2];
	uint64_t next; /* the address of the instruction after this one */
	bool zero, sign, carry, overflow;
	bool failed; /* an instruction, operand or address was of an unknown kind */
	struct emulated_memory *memory;
};

/* An instruction, with its registers numbered. */
struct operation {
	x86_insn id;
	uint8_t size, count;
	struct cpu_operand {
		enum operand_kind kind;
		int reg, index, vector; /* `reg` is also a memory operand's base */
		uint8_t size, scale;
		int64_t value;
	} operands[3];
};

/* One that the processor cannot carry out gets the id X86_INS_INVALID. */
struct operation operation__of(const cs_insn *raw);

uint64_t cpu__get(struct cpu *cpu, const struct cpu_operand *operand);
void cpu__push(struct cpu *cpu, uint64_t value);
uint64_t cpu__pop(struct cpu *cpu);

/* Carries out any instruction but a call, a return or an unconditional jump. */
void cpu__execute(struct cpu *cpu, const struct operation *operation);
