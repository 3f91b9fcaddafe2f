/*
 * --exits auto: arms each process's own exit probes for as long as its budget allows, and reports
 * how much of its time they saw.
 */
#pragma once

#include "map_entries.h"
#include "trace/features/exits/site_choice.h"
#include "trace/kernel/own_cost.h"

struct known_binary;
struct process;
struct programs;
struct tracer;

/* A process's part. A zeroed struct has not begun. */
struct windowed {
	bool begun;
	bool jit_coming; /* its JIT was about to be turned on */
	bool ever_armed;
	bool told_interrupted, reported_last;
	struct window_plan plan;
	struct site_chooser sites;
	struct probe_set *probes;
	uint8_t account;
	uint8_t accounts; /* that are charged to it, closed ones too */
	uint64_t opened_ns;
	uint64_t looked_ns, cpu_ns, insns; /* the clocks at the last look */
	uint64_t unsettled_ns;		   /* what its probes have cost since then */
	uint64_t next_ns;		   /* when to look again */
	uint64_t interrupted_ns;	   /* when they first came out */
	const char *reason;		   /* why they did */
};

/* The tracer's part. */
struct windows {
	struct {
		uint32_t process; /* 0 while it is free */
		uint64_t seen_ns; /* of its spent_ns */
		uint64_t closed_ns;
	} accounts[MAX_ACCOUNTS];
	size_t armed;
	struct overhead overhead;
	double earning; /* as in struct budget */
	bool crowded;	/* a process that had the credit found no room */
	bool has_started;
	uint64_t next_ns;
	const char *unavailable; /* why no probe can be in a single process, or NULL */
};

/* Checks that the kernel can do this, and times its probes. Returns why it cannot, or NULL. */
const char *windows__calibrate(const struct programs *programs);
/* Does that for a trace. */
void windows__prepare(struct tracer *tracer);

/* Does now what would make a process's first window late. Returns 0 or a negative errno. */
int windows__prepare_binary(const struct tracer *tracer, const struct known_binary *binary);

/* Arms the processes that are known. Before that, a window would spend credit on dropped counts. */
void windows__start(struct tracer *tracer);

/* At the start and at each drain: sets what the probes earn, if their budget is for all. */
void windows__share_budget(struct tracer *tracer);

/* For a process that is new, or whose JIT is on or is about to be. */
void windows__follow(struct tracer *tracer, struct process *process, bool jit_coming);

/* A sample has found the process where an exit leaves it. */
void windows__take_hint(struct tracer *tracer, struct process *process);

/* Takes out the probes whose time is up or whose credit is spent, and puts in those that are due.
 */
void windows__update(struct tracer *tracer);

/* Brings a process's plan up to now. Returns whether it has run since the last time. */
bool windows__settle(struct tracer *tracer, struct process *process);
/* Takes what its invalidations and waits have cost from its budget. */
void windows__charge(struct process *process, uint64_t spent_ns);
/* Opens or closes its window if that is due, and plans the next look at it. */
void windows__tend(struct tracer *tracer, struct process *process);

/* Emits what the probes have seen. It goes before the counts of that time. */
void windows__report(struct tracer *tracer, struct process *process, bool last);

/* Says again, in the next part of a run, that its count has been interrupted. */
void windows__carry_over(struct tracer *tracer, struct process *process);

/* Takes a process's probes out, for a reason that it keeps. */
void windows__disarm(struct tracer *tracer, struct process *process, const char *reason);
/* For a process that has ended. */
void windows__end(struct tracer *tracer, struct process *process);
