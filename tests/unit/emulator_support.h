/* Runs the emulator on an image that has nothing but some code. */
#pragma once

#include <string.h>

#include "ruby/emulator/emulator.h"

#define CODE_START 0x1000
#define CODE_BYTES 512

struct outcome {
	uint64_t result;
	struct location location; /* of the variable that the result is, if it is one */
	bool image_intact;
};

static inline enum call_answer enter_every_call(struct emulated_call *call, void *context)
{
	(void)call;
	(void)context;
	return CALL_ENTER;
}

static inline struct outcome emulate(const uint8_t *code, size_t size)
{
	uint8_t bytes[CODE_BYTES] = { 0 };
	struct address_range span = { CODE_START, CODE_START + CODE_BYTES };
	struct elf_file file = { 0 };
	struct image image = { .file = &file, .bytes = bytes, .span = span, .code = span };
	struct emulator *emulator = emulator__new(&image);
	struct emulated_memory memory;
	struct outcome outcome = { 0 };
	const struct variable *holder;

	size = size < CODE_BYTES ? size : CODE_BYTES;
	memcpy(bytes, code, size);
	emulated_memory__init(&memory, &image, 0);
	memory.data_start = span.end;
	outcome.result = emulator__run(
		emulator,
		&(struct emulation){ &memory, enter_every_call, NULL, MOST_EMULATED_STEPS, NULL },
		(struct emulated_call){ .function = CODE_START });
	holder = emulated_memory__holder(&memory, outcome.result);
	if (holder)
		outcome.location = holder->location;
	outcome.image_intact = memcmp(bytes, code, size) == 0;
	emulated_memory__free(&memory);
	emulator__free(emulator);
	return outcome;
}
