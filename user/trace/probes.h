/*
 * Uprobes: one link for a set of sites where the kernel has uprobe_multi, else one for each. Where
 * no link can be limited to one process, trace_events.h does that.
 */
#pragma once

#include "trace/catalog.h"

/* BPF_TRACE_UPROBE_MULTI, from Linux 6.6, which libbpf 1.1 and its headers do not have. */
#define MULTI_UPROBE_TYPE 48

bool probes__kernel_has_multi(void);
/* Whether such a link's pid covers all of its threads. At first it covered only one. */
bool probes__kernel_filters_by_process(void);

struct bpf_program;

/* Whether a program has the tail call that keeps it off the per-CPU stack. */
bool probes__is_safe(const struct bpf_program *program);

struct probe_request {
	int program;
	bool multi; /* as the program was loaded */
	struct known_binary *binary;
	const struct probe_sites *sites;
	pid_t pid;	 /* 0 for every process that maps the binary */
	uint8_t account; /* that hits are charged to, or 0; without `multi`, a map must say it */
	uint16_t opening;
};

/* The same, for places in any file. */
struct probe_places {
	int program;
	bool multi;
	int file;
	const uint64_t *offsets, *cookies;
	size_t count;
	pid_t pid;
	struct trace_events **events; /* the file's, for a pid without `multi` */
};

/* Returns 0 or a negative errno, and then leaves no probe behind. */
int probe_set__attach(struct probe_set **set, const struct probe_request *request);
int probe_set__attach_at(struct probe_set **set, const struct probe_places *places);

/* Takes the probes out at once, and lets the kernel finish in the background. Accepts NULL. */
void probe_set__detach(struct probe_set **set);
/* Does so with all of a binary's own, and with its trace events. */
void probe_set__detach_all(struct known_binary *binary);
/* Returns once the kernel has finished. */
void probe_set__detach_now(struct probe_set **set);

/* Removes trace events in the background. Call the second before the end, or they stay defined. */
void probes__remove_events(struct trace_events **events);
void probes__await_removals(void);
