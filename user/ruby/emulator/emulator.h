/*
 * Follows a binary's code instruction by instruction on invented data, to learn where it finds a
 * value whatever compiled it. Nothing is executed: the registers, the stack and the heap are arrays
 * here, and the number of steps is bounded.
 */
#pragma once

#include "ruby/emulator/emulated_memory.h"

#define EMULATED_ARGUMENTS 5
#define MOST_EMULATED_STEPS 1000000

enum call_answer {
	CALL_ENTER,  /* follow the function's code */
	CALL_RETURN, /* it returns `result` */
	CALL_STOP,   /* the run has shown what was wanted */
};

struct emulated_call {
	uint64_t function;
	uint64_t arguments[EMULATED_ARGUMENTS];
	uint64_t result;
};

struct cpu;

struct emulation {
	struct emulated_memory *memory;
	enum call_answer (*on_call)(struct emulated_call *call, void *context);
	void *context;
	int most_steps;
	/* Before each instruction, with the number of calls that it is in. False ends the run. */
	bool (*on_step)(struct cpu *cpu, size_t depth, void *context); /* may be NULL */
};

/* It keeps the instructions that it has decoded, for later runs. */
struct emulator;

struct emulator *emulator__new(const struct image *image);
void emulator__free(struct emulator *emulator);

/* A callee that does something unknown is given up, and returns 0. So does the run, then. */
uint64_t emulator__run(struct emulator *emulator, const struct emulation *emulation,
		       struct emulated_call call);
