/* The BPF programs: loading them, attaching them to the kernel's events, and their cost. */
#pragma once

#include "host/perf_events.h"
#include "map_entries.h"
#include "trace/limits.h"
#include "util/error.h"

struct programs_options {
	const struct limits *limits;
	bool family_only;
	bool windows; /* exit probes go into single processes */
	bool diagnose;
	bool native;
	bool wall;
	bool compiles, for_replay;
	const struct perf_event_list *perf_events; /* may be NULL */
};

struct programs {
	struct rbloupe_bpf *skeleton;
	struct shared_state *shared;
	uint64_t seed;
	uint32_t walk_slots;
	bool has_multi_uprobes;
	bool by_trace_events; /* on_jit_return is attached, since no link can be in one process */
	bool counters_at_exit, counters_at_exec; /* memory is copied out before it goes */

	/* Descriptors that the skeleton owns. */
	struct {
		int binaries, instructions, processes, family, waiting, sleepers, counts[2],
			records, alarms, armed;
		int compilations, compile_watches, instruction_shapes, futile_stubs, recipe_layouts;
	} maps;
	int on_vm_start, on_jit_return, on_invalidation, on_compile;

	int *clocks; /* a perf event for each CPU that is online */
	size_t clock_count;
	int statistics; /* while open, the kernel times BPF programs */
};

/* Loads the programs, and attaches those that follow processes. */
int programs__load(struct programs *programs, const struct programs_options *options,
		   struct error *error);
/* Accepts a zeroed struct. */
void programs__close(struct programs *programs);

int programs__start_sampling(struct programs *programs, unsigned int rate_hz, struct error *error);
void programs__stop_sampling(struct programs *programs);

/* Counts the time so far of the threads that are still off the CPU. */
void programs__settle_waits(const struct programs *programs);

/* Whether the `family` map has a member. */
bool programs__has_family(const struct programs *programs);

/* An inode_identifier; its context is the programs. */
uint64_t programs__identify_inode(int fd, void *context);

/* The time that they have run, or -1 if the kernel would not measure it. */
int64_t programs__cpu_ns(const struct programs *programs);
