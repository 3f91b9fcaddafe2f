/* The processes that are being traced, in the order in which they came. */
#pragma once

#include "map_entries.h"
#include "trace/feature.h"
#include "trace/processes/announcer.h"

#define FOR_EACH_TRACED(name, trace)                                           \
	for (struct ruby_process * (name) = (trace)->processes->first; (name); \
	     (name) = (name)->hh.next)

/* Start it with only `trace` set. It owns the processes, which lifecycle.c adds and removes. */
struct process_table {
	const struct trace *trace;
	struct ruby_process *first; /* a hash table, by id */
	size_t state_size;
	size_t alive, seen; /* how many have not ended, and how many there have ever been */
	bool must_scan;	    /* it may lack a Ruby */
};

void process_table__free(struct process_table *table);

/* Gives each process this much zeroed state, for process__state. Call it before any is added. */
size_t process_table__reserve(struct process_table *table, size_t size);

/* NULL if there is none. */
struct ruby_process *process_table__find(const struct process_table *table, uint32_t id);

/* Sets each one's span_cpu_ns, and until the recording has started, its first_cpu_ns too. */
void process_table__read_clocks(struct process_table *table);

/* Makes sure that the recording has a process, before an event refers to it. */
void process_table__announce(struct process_table *table, struct ruby_process *process);
/* Does so for each new process, but for the forks that may be only a step of `spawn`. */
void process_table__announce_new(struct process_table *table);
/* Whether it was only such a step: it went straight on to execute another program. */
bool process_table__only_spawned(const struct ruby_process *process);
/* Whose its counts are: its own, or its parent's if it only spawned. */
struct ruby_process *process_table__owner(const struct process_table *table,
					  struct ruby_process *process);
