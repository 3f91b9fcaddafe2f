/*
 * The probes that stay in: those on invalidations and on a JIT's start, and those of the options
 * `--exits exact` and `--compiles`. Each target has its own. Those of the two options cover a whole
 * binary instead, for as long as only targets map it, since then a fork has them from its first
 * instruction.
 */
#pragma once

#include <sys/types.h>

#include "map_entries.h"
#include "util/common.h"

struct known_binary;
struct process;
struct tracer;

/* A process's part. */
struct standing {
	struct probe_set *own[PROBE_PROGRAMS];
	bool missed[PROBE_PROGRAMS];
	bool is_unwatched;    /* its invalidations are */
	bool was_unwatched;   /* while it had JIT code */
	bool is_in_debt;      /* as in struct process_entry */
	uint64_t invalidated; /* the JIT's own measure, as far as it is accounted for */
	uint64_t due_ns;      /* when a fork is to get its own, or 0 */
	uint64_t charged_ns, charged_cpu_ns;
};

/* The tracer's part. */
struct standings {
	bool has_started;
	size_t armed;
	uint64_t dropped_ns; /* the last drop that it has made up for */
	uint64_t paid_ns;    /* until when the work of arming would have lasted, at its due pace */
	uint64_t next_ns;
};

/* Once the binary's sites have been chosen. */
void standing__add_binary(struct tracer *tracer, struct known_binary *binary);
/* Takes out all of its probes for good. */
void standing__remove_binary(struct tracer *tracer, struct known_binary *binary);

/* A process that is no target maps this binary. */
void standing__spare_bystander(struct tracer *tracer, struct known_binary *binary);
/* Does that for whatever this process, which is no target, maps. */
void standing__check_bystander(struct tracer *tracer, pid_t pid);

void standing__follow(struct tracer *tracer, struct process *process);
/* For a fork, once the counters that it began with have been read. */
void standing__take_inherited(struct process *process);
/* The keeper has taken out its invalidation probes. */
void standing__take_debt(struct tracer *tracer, struct process *process);
/* Takes out those of its probes that keep to the budget. They come back when there is room. */
void standing__give_way(struct tracer *tracer, struct process *process);
/* The kernel places a process's own probes through its first thread, which has ended. */
void standing__lose_first_thread(struct tracer *tracer, struct process *process);
/* For a process that has ended, and for each as the recording does. */
void standing__release(struct tracer *tracer, struct process *process);

/* As the recording starts. */
void standing__start(struct tracer *tracer);
/* Arms the forks that are due, and makes up for a drop. */
void standing__update(struct tracer *tracer);
/* At each drain: settles what they have cost, and gives the room to the processes that run. */
void standing__review(struct tracer *tracer);
/* After its counters have been read, tells whether it had invalidations that were not counted. */
void standing__check(struct tracer *tracer, struct process *process);
/* Between two parts of a run. */
void standing__carry_over(struct process *process);
