/* One JIT's counters in one binary: where each is, or how it follows from others. */
#pragma once

#include "ruby/jit/variable_set.h"
#include "ruby/version.h"
#include "ruby/vm/instructions.h"

#define MAX_TERMS 3
#define COUNTER_NOT_KEPT UINT64_MAX

/* Counters that lie side by side in the table. */
struct counter_term {
	size_t first, count;
	bool subtracted;
};

struct counter_source {
	char *name;
	enum {
		SOURCE_VARIABLE,
		SOURCE_BITS, /* the bytes that a variable's number of bits take up */
		SOURCE_CONSTANT,
		SOURCE_SUM,  /* of earlier counters */
		SOURCE_CODE, /* yjit_code__read gives it */
	} kind;
	bool needs_flag; /* --yjit-stats or --zjit-stats */
	struct location location;
	uint64_t constant;
	struct counter_term terms[MAX_TERMS];
};

/* COUNTER_NOT_KEPT if any term is. */
uint64_t counter_source__sum(const struct counter_source *source, const uint64_t *values);

/* A zeroed struct is empty. */
struct counter_table {
	struct counter_source *items;
	size_t count, capacity;
	struct variable_set variables;
	uint64_t stats_flag; /* the address of the option */
};

/* Copies the name. */
void counter_table__add(struct counter_table *table, const char *name,
			struct counter_source source);
void counter_table__free(struct counter_table *table);

/* The counter of this name as a term, which is empty if there is none. */
struct counter_term counter_table__term(const struct counter_table *table, const char *name);

/* Fills in a value for each counter, or COUNTER_NOT_KEPT. */
void counter_table__read(const struct counter_table *table, const struct variable_values *variables,
			 bool full_stats, uint64_t *values);

/* What the search for a JIT's counters works from. */
struct counter_search {
	const struct image *image;
	const struct ruby_vm *vm;
	const struct vm_instructions *instructions;
	struct ruby_version version;
	struct emulator *emulator;
	uint64_t executed_insns; /* the VM's count of them; 0 if this build keeps none */
};
