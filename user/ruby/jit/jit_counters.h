/* Where a binary's JITs keep their counters, and the reading of them from outside. */
#pragma once

#include "ruby/jit/counter_table.h"
#include "ruby/jit/yjit_code.h"

enum jit {
	JIT_NONE,
	JIT_YJIT,
	JIT_ZJIT,
};

struct jit_state {
	enum jit jit;
	bool full_stats; /* --yjit-stats or --zjit-stats */
};

/* "yjit", "zjit" or "". */
const char *jit__name(enum jit jit);

/* The counters are numbered with YJIT's first. */
struct jit_counters {
	uint64_t yjit_enabled, zjit_entry, interpreted_insns;
	struct counter_table yjit, zjit;
	struct yjit_code yjit_code;
};

/* Never NULL: what the binary does not give away is left out of every reading. */
struct jit_counters *jit_counters__find(const struct image *image, const struct ruby_vm *vm,
					const struct vm_instructions *instructions,
					struct ruby_version version);
void jit_counters__free(struct jit_counters *counters);

const struct counter_table *jit_counters__table(const struct jit_counters *counters, enum jit jit);

/* The address of the VM's count of the instructions that it has interpreted, or 0. */
uint64_t jit_counters__interpreted_insns(const struct jit_counters *counters);

/* The memory that a reading needs, for the kernel side to copy out as a process ends. */
void jit_counters__last_ranges(const struct jit_counters *counters,
			       struct last_range ranges[MAX_LAST_RANGES]);

bool jit_counters__read_state(const struct jit_counters *counters, const struct memory *memory,
			      uint64_t bias, struct jit_state *state);

/* Counters are numbered from 0, and a number means the same for every process of the binary. */
const char *jit_counters__name(const struct jit_counters *counters, size_t number);

/* Those that a process keeps and that could be read, by rising numbers. Without the stats flag they
 * are few. */
struct counter_values {
	size_t count;
	struct counter_value {
		uint64_t number, value;
	} items[];
};

/* NULL if the JIT's main counters could not be read. The caller frees what these give. */
struct counter_values *jit_counters__read(const struct jit_counters *counters,
					  const struct memory *memory, uint64_t bias,
					  struct jit_state state);
struct counter_values *counter_values__copy(const struct counter_values *values);
