/* The emulator's processor: what the plain integer instructions do to registers and memory. */
#pragma once

#include "ruby/arch/instruction.h"
#include "ruby/emulator/emulated_memory.h"

struct cpu {
	uint64_t registers[REGISTER_COUNT];
	uint64_t vectors[REGISTER_COUNT][2];
	uint64_t next; /* the address of the instruction after this one */
	bool zero, sign, carry, overflow;
	bool failed; /* an instruction, operand or address was of an unknown kind */
	struct emulated_memory *memory;
};

/* An image's code, with whatever has been decoded of it. */
struct cpu_program;

struct cpu_program *cpu_program__new(const struct image *image);
void cpu_program__free(struct cpu_program *program);

/*
 * Carries out the next instruction. A call, a return (FLOW_STOP) or a jump that may leave the
 * function is only announced, with its target.
 */
enum flow cpu__step(struct cpu *cpu, struct cpu_program *program, uint64_t *target);

/* What a call does to keep its return address, and what a return does to get it back. */
void cpu__link(struct cpu *cpu, uint64_t return_address);
uint64_t cpu__unlink(struct cpu *cpu);
