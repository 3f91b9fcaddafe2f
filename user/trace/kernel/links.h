/*
 * The kernel's handles on uprobes: one link for a set of sites where a link can be limited to one
 * process, else one for each site, through trace_events.h if it is for one process.
 */
#pragma once

#include <sys/types.h>

#include "ruby/code/probe_sites.h"

/* BPF_TRACE_UPROBE_MULTI, from Linux 6.6, which libbpf 1.1 and its headers do not have. */
#define MULTI_UPROBE_TYPE 48

/* Whether the kernel has such links, and their pid covers all threads. At first it covered one. */
bool links__kernel_has_multi(void);

struct bpf_program;
struct trace_events;

/* Whether a program has the tail call that keeps it off the per-CPU stack. */
bool links__is_safe(const struct bpf_program *program);

struct probe_places {
	int program;
	pid_t pid; /* 0 for every process that maps the file */
	size_t count;
	uint64_t offsets[MAX_EXIT_PROBES], cookies[MAX_EXIT_PROBES];
};

struct link_set {
	int items[MAX_EXIT_PROBES];
	size_t count;
};

/*
 * `events` are the file's, or NULL to have one link. Returns 0 or a negative errno; the caller
 * closes the links either way. That takes a link's probes out quickly, and then waits for a grace
 * period.
 */
int links__attach(struct link_set *links, const struct probe_places *places, int file,
		  struct trace_events **events);
