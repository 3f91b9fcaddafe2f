/* The input of instructions_fuzz: this header, some functions, and then their constants. */
#pragma once

#include <stdint.h>

#define INPUT_ADDRESS 0x1000 /* of the first byte after the header */
#define INPUT_FUNCTIONS 32
#define INPUT_RELOCATIONS 4

enum code_reader {
	READ_EXITS,
	READ_CALLS,
	READ_STUBS,
	READ_EXPECTED,
	READ_GLOBALS,
	READ_BY_EMULATOR,
	CODE_READERS,
};

struct code_input {
	uint16_t reader;
	uint16_t functions[2], texts[2]; /* the addresses that the reader is given */
	uint16_t sizes[INPUT_FUNCTIONS]; /* the first 0 ends the functions */
	struct {
		uint16_t address, type;
	} relocations[INPUT_RELOCATIONS];
};
