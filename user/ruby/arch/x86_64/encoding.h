/*
 * Reads the length and the effect of the instructions that Capstone 4 lacks or misreads: all with a
 * VEX or EVEX prefix, those of the shadow stack, and a few other recent ones.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_INSTRUCTION_BYTES 15

enum encoding_kind {
	ENCODING_OTHER,	    /* none of these, so it is left to Capstone */
	ENCODING_UNCERTAIN, /* its length cannot be proved, whatever Capstone says */
	ENCODING_KNOWN,
};

/* None of them jumps, calls or returns. */
struct encoding {
	enum encoding_kind kind;
	uint8_t size;
	uint16_t writes; /* a bit for each general register that it may change */
	bool writes_flags;
	bool traps;
	bool is_idle;	  /* it changes nothing in a process that has no shadow stack */
	bool is_relative; /* its memory operand is `distance` from the next instruction */
	int32_t distance;
};

/* Reads no more than `size` bytes. Only a known one has more than its `kind` set. */
struct encoding encoding__read(const uint8_t *bytes, size_t size);
