/*
 * Runs a JIT's own function for RubyVM::YJIT.runtime_stats or RubyVM::ZJIT.stats in the emulator.
 * Each value that it puts in its hash shows which variables it came from. That holds for any layout
 * that rustc gives the structs, and needs no symbol but the exported ones.
 */
#pragma once

#include "ruby/emulator/emulator.h"
#include "ruby/jit/counter_table.h"

#define MAX_COUNTER_NAME 96
#define MAX_EMULATED_STATS 2048

struct emulated_stat {
	char *name;
	uint64_t value;
	size_t variables_read; /* by the time that it was known */
};

struct stats_run {
	struct emulated_memory memory;
	struct emulated_stat *stats; /* those that are integers, in the order of the hash */
	size_t count, capacity;
};

struct stats_plan {
	const struct counter_search *search;
	const char *function; /* exported */
	struct {
		uint64_t address; /* 0 for none */
		bool value;
	} flags[2];
	const char *last_stat;	   /* where to stop */
	const char *builtin;	   /* a stat that may instead come from a Primitive of that name */
	uint64_t builtin_function; /* kept from one run to the next */
};

/* Runs with different seeds give each variable different numbers. */
void stats_run__emulate(struct stats_run *run, struct stats_plan *plan, uint64_t seed);
void stats_run__free(struct stats_run *run);

const struct emulated_stat *stats_run__find(const struct stats_run *run, const char *name);

/* Whether the stat was one variable as it is, the same one in each of `count` runs. */
bool stats_runs__locate(const struct stats_run *runs, size_t count, const char *name,
			struct location *location);

bool is_counter_name(const char *text, size_t length);
