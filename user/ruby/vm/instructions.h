/* The VM's instructions: their names, and the addresses of their handlers in the interpreter. */
#pragma once

#include "ruby/elf/image.h"

struct vm_instruction {
	char *name;
	uint64_t handler;
};

/* In the order of their opcodes. */
struct vm_instructions {
	struct vm_instruction *items;
	size_t count;
};

/* False if the tables are not there, as when the interpreter was built to dispatch by switch. */
bool vm_instructions__find(struct vm_instructions *instructions, const struct image *image);
void vm_instructions__free(struct vm_instructions *instructions);

/* The name of the instruction with this handler, or NULL. */
const char *vm_instructions__name(const struct vm_instructions *instructions, uint64_t handler);

/* A name without the prefix that a hook or ZJIT's profiling gives it. */
const char *vm_instructions__plain_name(const char *name);
