/* The general registers of x86-64, and what each is for. */
#pragma once

/* Numbered as in an instruction's encoding. A part of a register counts as the register. */
enum {
	NO_REGISTER = -1,
	RAX = 0,
	RCX = 1,
	RDX = 2,
	RSP = 4,
	RBP = 5,
	RSI = 6,
	RDI = 7,
	R8 = 8,
	REGISTER_COUNT = 16,

	FIRST_ARGUMENT = RDI,
	THIRD_ARGUMENT = RDX,
	RESULT_REGISTER = RAX,
	STACK_POINTER = RSP,
	/* Until it changes, the last call's return address can be found: here, just below it. */
	RETURN_KEEPER = RSP,
	/* YJIT's code leaves a clue to the kind of an exit in it. */
	CLUE_REGISTER = RCX,
};

#define CLUE_TELLS_STUBS 1

#define ARGUMENT_REGISTERS             \
	{                              \
		RDI, RSI, RDX, RCX, R8 \
	}		    /* the first five */
#define CALLER_SAVED 0x0fc7 /* rax, rcx, rdx, rsi, rdi and r8 to r11 */
