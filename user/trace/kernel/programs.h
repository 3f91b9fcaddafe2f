/* Loads the BPF programs, and attaches those that follow processes and take samples. */
#pragma once

#include "trace/kernel/probes.h"
#include "trace/kernel/sample_clocks.h"
#include "trace/options.h"

#define MAX_SAMPLING_PROGRAMS 8

/* The programs before they are loaded, when each feature sizes its maps and picks its programs. */
struct program_setup {
	struct rbloupe_bpf *bpf;
	struct settings *settings;
	struct bpf_program *uprobes[PROBE_PROGRAMS];
	/* These are attached for as long as samples are taken. */
	struct bpf_program *while_sampling[MAX_SAMPLING_PROGRAMS];
	size_t while_sampling_count;
	bool needs_large_ring;
};

struct programs_options {
	const struct tracer_options *tracing;
	void (*configure)(struct program_setup *setup, const struct tracer_options *tracing);
	bool family_only, whole_host;
};

/* Others only read it. */
struct programs {
	struct rbloupe_bpf *skeleton;
	struct shared_state *shared;
	struct program_setup setup;
	bool by_trace_events; /* no link can be limited to one process */
	/* Whether a process's counters are copied out as it exits, and as it executes a program. */
	bool copies_at_exit, copies_at_exec;
	struct probes *probes;
	struct sample_clocks *clocks; /* NULL unless it is sampling */
	struct bpf_link *sampling_links[MAX_SAMPLING_PROGRAMS];
};

/* Also starts the probe keeper. `loaded` is NULL if it fails. */
int programs__load(struct programs **loaded, const struct programs_options *options,
		   struct error *error);
/* Accepts NULL. */
void programs__close(struct programs *programs);

const struct settings *programs__settings(const struct programs *programs);

int programs__start_sampling(struct programs *programs, unsigned int rate_hz, struct error *error);
/* The first ends the samples alone. The second also detaches what was attached with them. */
void programs__stop_clocks(struct programs *programs);
void programs__stop_sampling(struct programs *programs);
/* For a program of `while_sampling`. */
void programs__pause(struct programs *programs, const struct bpf_program *program);
int programs__resume(struct programs *programs, struct bpf_program *program);

/* Runs a program once, from here. Returns whether it gave 0. */
bool programs__run(const struct bpf_program *program, uint64_t argument);
/* The same, by interrupting whatever runs on that CPU. */
bool programs__run_on(const struct bpf_program *program, uint64_t argument, int cpu);

/* An inode_identifier; its context is the programs. */
uint64_t programs__identify_inode(int fd, void *context);
