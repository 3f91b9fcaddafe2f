/*
 * The conventions of ELF files and C libraries on this CPU architecture.
 *
 * Each header in this folder with no .c beside it is implemented once for each architecture, by
 * the file of the same name in that architecture's folder. The Makefile builds one of them.
 */
#pragma once

#include "ruby/vm/memory.h"

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_RELATIVE, /* the addend is an address in the file */
	RELOCATION_SYMBOL,   /* the addend counts from a symbol's address */
};

const char *abi__name(void);
uint16_t abi__elf_machine(void);
enum relocation_kind abi__relocation_kind(uint32_t type);

/* Whether this could be a pthread_t of the process. */
bool abi__is_pthread(const struct memory *memory, uint64_t pthread);

/* The thread id that the C library keeps for a pthread_t, or 0. */
uint32_t abi__tid_of(const struct memory *memory, uint64_t pthread, bool is_musl);

/* The size of a pthread_mutex_t. */
int32_t abi__mutex_bytes(bool is_musl);
