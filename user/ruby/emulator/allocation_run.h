/* Runs a binary's allocator in the emulator. Each word of its memory points to a struct of its own.
 */
#pragma once

#include "records/allocation.h"
#include "ruby/emulator/emulator.h"

#define RUN_STRUCT_BYTES (1ULL << 16)
#define MOST_RUN_STEPS 1024
#define MOST_RUN_WRITES 64
#define HELD_PLACES (HELD_IN_STACK + ALLOCATOR_STACK_WORDS)

/* What the runs on one binary share, so that an address means the same in each. */
struct allocation_rig {
	struct emulator *emulator;
	struct emulated_memory memory;
	struct number_map structs; /* by the address of the word that points to each */
	struct allocation_run *run;
};

void allocation_rig__open(struct allocation_rig *rig, const struct image *image);
void allocation_rig__close(struct allocation_rig *rig);

struct allocation_run {
	/* Set by the caller. */
	struct emulated_call call;
	uint64_t empty; /* the address of a word that is NULL, or 0 */
	uint64_t site;	/* at which `held` is taken, or 0 */
	/* It starts with a mark in all that is no argument, usually at a call instruction. */
	bool is_marked;

	uint64_t steps[MOST_RUN_STEPS]; /* the address of each instruction */
	size_t step_count;
	struct run_write {
		uint64_t address, value;
		bool was_read;
	} writes[MOST_RUN_WRITES]; /* of whole words outside the stack; each address has one */
	size_t write_count;
	struct emulated_call calls[ALLOCATOR_DEPTH]; /* the innermost ones at the site */
	uint64_t held[HELD_PLACES];
	bool reached_site;
	uint64_t object; /* that it returned; if it is marked, that the first call did */
};

void allocation_run__run(struct allocation_run *run, struct allocation_rig *rig);

/* A pointer that stands for an argument. The number is below 16. */
uint64_t allocation_run__pointer(unsigned int number);
/* The word that points to this struct before any write, or 0. */
uint64_t allocation_rig__holder(const struct allocation_rig *rig, const struct allocation_run *run,
				uint64_t pointer);
/* NULL if nothing was written there. */
const struct run_write *allocation_run__write_at(const struct allocation_run *run,
						 uint64_t address);
/* Where the site has the mark from which this value was made: see HELD_IN_STACK. */
uint8_t allocation_run__place_of_mark(const struct allocation_run *run, uint64_t value);
