/*
 * The probes that stay in, such as those on invalidations. Each target has its own. Those that are
 * outside the budget cover a whole binary instead, for as long as only targets map it, since then a
 * fork has them from its first instruction.
 */
#pragma once

#include "trace/kernel/probes.h"
#include "trace/processes/process_table.h"

/* Reasons for a count that is not whole, which several features give. */
#define FIRST_THREAD_ENDED "its first thread has ended, and the kernel ties probes to that one"
#define BINARY_MODIFIED "its binary was modified in place"

/* Why a process is without its probes for a time. */
enum probe_gap {
	GAP_AT_START,
	GAP_PAUSED, /* they are about to come out, for room or for the budget */
	GAP_REFUSED,
	GAP_DROPPED, /* all probes have come out, as when rbloupe is stopped */
};

/* The feature that one uprobe program is for. */
struct probe_user {
	void *state;
	bool is_budgeted;
	/* Emits whether the count is whole, for a process that has been announced. */
	void (*describe)(void *state, struct ruby_process *process);
	/*
	 * These may be NULL. A feature that has `gap_ends` finds out for itself what a gap has
	 * missed, so its probes may be paused. For any other, a gap in which there was JIT code is
	 * a miss.
	 */
	void (*gap_begins)(void *state, struct ruby_process *process, enum probe_gap cause);
	void (*gap_ends)(void *state, struct ruby_process *process);
};

struct probe_coverage {
	bool is_wanted; /* its binary has sites, and no refusal */
	bool is_wide;
	bool missed;
	const char *refusal; /* why its binary cannot have them, or empty */
	uint64_t dropped_ns; /* when the last GAP_DROPPED began */
};

struct lasting_probes;

/* Free it with free(), once every binary has been removed. */
struct lasting_probes *lasting_probes__new(const struct trace *trace);

/* For features. They fill in a binary's sites as it is added. */
void lasting_probes__use(struct lasting_probes *all, enum probe_program program,
			 struct probe_user user);
struct probe_sites *lasting_probes__sites(struct lasting_probes *all,
					  const struct known_binary *binary,
					  enum probe_program program);
struct probe_coverage lasting_probes__coverage(const struct lasting_probes *all,
					       const struct ruby_process *process,
					       enum probe_program program);
/* Marks a process's count as not whole, and has that described. */
void lasting_probes__miss(struct lasting_probes *all, struct ruby_process *process,
			  enum probe_program program);
/* The keeper has taken these out for their cost. They come back when the debt is paid. */
void lasting_probes__take_debt(struct lasting_probes *all, struct ruby_process *process,
			       enum probe_program program);

/* Once the binary's sites have been chosen. */
void lasting_probes__add_binary(struct lasting_probes *all, const struct known_binary *binary);
/* The first takes out all of its probes for good. The second frees its id for another binary. */
void lasting_probes__remove_binary(struct lasting_probes *all, const struct known_binary *binary);
void lasting_probes__forget_binary(struct lasting_probes *all, const struct known_binary *binary);

/* A process that is no target maps this binary, which may be NULL. */
void lasting_probes__spare_bystander(struct lasting_probes *all, const struct known_binary *binary);
/* Does that for whatever this process, which is no target, maps. */
void lasting_probes__check_bystander(struct lasting_probes *all, pid_t pid);

void lasting_probes__add_process(struct lasting_probes *all, struct ruby_process *process);
/* Takes out those of its probes that keep to the budget. They come back when there is room. */
void lasting_probes__give_way(struct lasting_probes *all, struct ruby_process *process);
/* The kernel places a process's own probes through its first thread, which has ended. */
void lasting_probes__lose_first_thread(struct lasting_probes *all, struct ruby_process *process);
void lasting_probes__release(struct lasting_probes *all, struct ruby_process *process);
/* Between two parts of a run. */
void lasting_probes__carry_over(struct lasting_probes *all, struct ruby_process *process);

void lasting_probes__start(struct lasting_probes *all);
/* The second arms the forks that are due, and puts the probes back after a drop. */
uint64_t lasting_probes__next_ns(const struct lasting_probes *all);
void lasting_probes__update(struct lasting_probes *all);
/* At each drain: gives the room to the processes that are busy. */
void lasting_probes__review(struct lasting_probes *all);
