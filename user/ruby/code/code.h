/* Decoded functions. */
#pragma once

#include "ruby/arch/decoder.h"
#include "ruby/code/probe_sites.h"

/*
 * Adds the function that contains `address`, decoded from its first byte to its last. False, with
 * nothing added, if there is no such function or any of it does not decode.
 */
bool code__add_function(struct code *code, const struct image *image, uint64_t address);
void code__free(struct code *code);

/* The instruction that starts at `address`, or NULL. */
const struct instruction *code__at(const struct code *code, uint64_t address);
/* The one that has `address` in it, or NULL. */
const struct instruction *code__around(const struct code *code, uint64_t address);
/* The instruction that follows in memory, or NULL. */
const struct instruction *code__next(const struct code *code, const struct instruction *from);

/* Whether a memory operand of any instruction is this address in the file. */
bool code__names(const struct code *code, uint64_t address);

/* Where a call or jump goes within the file, through the PLT or GOT if need be, or 0. */
uint64_t instruction__destination(const struct instruction *instruction, const struct image *image);

static inline struct probe_site instruction__site(const struct instruction *at,
						  enum probe_role role, int detail)
{
	return (struct probe_site){ at->address, role, detail, at->is_stepped };
}

/* The register that this instruction copies whole into another, or NO_REGISTER. */
int instruction__copies(const struct instruction *instruction);
