/* The BPF programs: loading them, attaching them to the kernel's events, and their cost. */
#pragma once

#include "host/perf_events.h"
#include "map_entries.h"
#include "trace/kernel/sample_clocks.h"
#include "trace/limits.h"
#include "util/error.h"

struct programs_options {
	const struct limits *limits;
	unsigned int rate_hz;
	bool family_only;
	bool windows;	      /* exit probes come and go */
	bool has_wide_probes; /* some may be in every process of a binary */
	uint64_t sample_incomes_ns[DEBT_COUNT];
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
	bool by_trace_events;			 /* no link can be limited to one process */
	bool counters_at_exit, counters_at_exec; /* memory is copied out before it goes */

	/* Descriptors that the skeleton owns. */
	struct {
		int binaries, instructions, processes, family, waiting, sleepers, counts[2],
			records, armed, ruby_files, programs_seen;
		int compilations, compile_watches, instruction_shapes, futile_stubs, replay_layouts;
	} maps;
	struct probes *probes;

	struct sample_clocks *clocks; /* NULL unless it is sampling */
};

/* Loads the programs, attaches those that follow processes, and starts the keeper of probes. */
int programs__load(struct programs *programs, const struct programs_options *options,
		   struct error *error);
/* Accepts a zeroed struct. */
void programs__close(struct programs *programs);

int programs__start_sampling(struct programs *programs, unsigned int rate_hz, struct error *error);
/* Gives the time at which the counts ended. */
uint64_t programs__stop_sampling(struct programs *programs);

/* Counts the time so far of the threads that are still off the CPU. */
void programs__settle_waits(const struct programs *programs);

/* Whether the `family` map has a member. */
bool programs__has_family(const struct programs *programs);

/* An inode_identifier; its context is the programs. */
uint64_t programs__identify_inode(int fd, void *context);
