/* The general registers of arm64, and what each is for. */
#pragma once

/* Numbered as in an instruction's encoding. The zero register is none. */
enum {
	NO_REGISTER = -1,
	FRAME_POINTER = 29,
	LINK_REGISTER = 30,
	STACK_POINTER = 31,
	REGISTER_COUNT = 32,

	FIRST_ARGUMENT = 0,
	THIRD_ARGUMENT = 2,
	RESULT_REGISTER = 0,
	/* Until it changes, the last call's return address can be found: here, in it. */
	RETURN_KEEPER = LINK_REGISTER,
	/* YJIT's code leaves a clue to the kind of an exit in it. */
	CLUE_REGISTER = 11,
};

/* Under --yjit-stats, a stub's exit overwrites its clue. */
#define CLUE_TELLS_STUBS 0

#define ARGUMENT_REGISTERS    \
	{                     \
		0, 1, 2, 3, 4 \
	}			/* the first five */
#define CALLER_SAVED 0x4007ffff /* x0 to x18, and x30 */
