/* The JIT's own counters, summed over some processes, and the figures derived from them. */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"

struct jit_counter {
	const char *name;
	uint64_t value; /* at the last reading; a fork that is summed with its parent adds only its
			   own */
	bool has_change;
	bool is_bound;	/* it was reset, so `change` is only a lower bound */
	int64_t change; /* over the recording */
};

/* X(NAME, key, whether it is a whole number, the JITs that have it) */
#define DERIVED_STATS(X)                                              \
	X(RATIO_IN_YJIT, "ratio_in_yjit", false, RUNS_YJIT)           \
	X(RATIO_IN_ZJIT, "ratio_in_zjit", false, RUNS_ZJIT)           \
	X(AVG_LEN_IN_YJIT, "avg_len_in_yjit", false, RUNS_YJIT)       \
	X(INVALIDATION_RATIO, "invalidation_ratio", false, RUNS_YJIT) \
	X(COMPILE_TIME_MS, "compile_time_ms", false, RUNS_EITHER)     \
	X(SIDE_EXITS_TOTAL, "side_exits_total", true, RUNS_EITHER)    \
	X(TOTAL_EXITS, "total_exits", true, RUNS_YJIT)                \
	X(SAMPLED_RATIO_IN_JIT, "sampled_ratio_in_jit", false, RUNS_EITHER)

#define AS_DERIVED_STAT(name, key, whole, jits) STAT_##name,
enum derived_stat {
	DERIVED_STATS(AS_DERIVED_STAT) DERIVED_STAT_COUNT
};

struct jit_figure {
	const char *name;
	bool whole;
	bool applies;	    /* to the JIT that runs; if not, reports leave it out */
	const char *reason; /* why there is no value; else NULL */
	long double value;  /* wide enough for every counter */
};

struct jit_stats {
	size_t processes; /* those that were read; if none, only `reason` is set */
	const char *reason;
	unsigned int jits;	      /* RUNS_YJIT unless some process runs ZJIT; set in any case */
	bool at_exit;		      /* every last reading was made as its process exited */
	bool was_reset;		      /* a process called reset_stats! in the recording */
	struct jit_counter *counters; /* by name; only those that every process has */
	size_t count, capacity;
	struct jit_figure derived[DERIVED_STAT_COUNT];
	/* The exit_* counters above 0, ranked. Key: a name. Known if STAT_SIDE_EXITS_TOTAL is. */
	struct tally exits;
};

struct jit_stats jit_stats__of(const struct profile *profile, const struct process_list *processes);
/* It suits __cleanup(). */
void jit_stats__free(struct jit_stats *stats);

/* NULL if the counter is missing. */
const struct jit_counter *jit_stats__find(const struct jit_stats *stats, const char *name);

/* A process's side exits in the recording, by its VM's own count; negative if not known. */
int64_t jit_stats__own_side_exits(const struct profile *profile, const struct process *process);

/* The instruction, or ZJIT's reason, that a row of `exits` counts. */
const char *jit_stats__exit_insn(const struct profile *profile, const struct tally_row *row);

/* A counter at a process's last reading, or 0. */
uint64_t jit_stats__last(const struct profile *profile, const struct process *process,
			 const char *name);
/* How many of the processes had no room for more code at their last reading. */
size_t jit_stats__out_of_memory(const struct profile *profile,
				const struct process_list *processes);
