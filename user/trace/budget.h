/*
 * Keeps one process's exit probes within a share of its CPU time. This is the arithmetic alone:
 * windows.c arms the probes and reads the clocks.
 *
 * The process earns credit as it runs and its probes spend it. They stay in while there is credit,
 * and go in again when a random amount has built up, so that no rhythm of the program's is
 * favoured.
 */
#pragma once

#include "event/event.h"

struct budget {
	double share;
	double earning; /* the part of that which it gets now; its loan and savings stay whole */
	double credit_ns;
	double wanted_ns;      /* the credit at which the next window opens */
	double fork_credit_ns; /* for its next fork */
	bool armed;
	bool repaying;	  /* its loan, with the whole share, or it would go long without a window */
	bool interrupted; /* JIT code has run without the probes */

	uint64_t gap_ns; /* own CPU time without probes that no window stands for yet */
	uint64_t told_gap_ns;
	uint64_t window_own_ns, window_probe_ns;
	struct event_exit_windows pool; /* since the last report */
};

void budget__init(struct budget *budget, double share);

/* Accounts for CPU time that the process has used, of which the probes took `probe_ns`. */
void budget__spend(struct budget *budget, uint64_t cpu_ns, uint64_t probe_ns, bool jit_is_on);

/* What the probes may cost from now on. At 0 they should come out, or stay out. */
uint64_t budget__allowance(const struct budget *budget);
/* The least CPU time that the process must use before they may go in again. */
uint64_t budget__wait(const struct budget *budget);

void budget__open(struct budget *budget);

/* A window's last moments before its credit was spent, and all of it. Zeroed if it was not.
 */
struct window_end {
	uint64_t all_exits, all_ns; /* by the wall clock, as ns is */
	uint64_t exits, hits, ns;
};

/* `random` is from 0 to 1. */
void budget__close(struct budget *budget, struct window_end end, double random);

/*
 * The forks of one process pass their credit on through it, so that short jobs cannot each borrow
 * anew, and between them still earn a window now and then.
 */
void budget__init_fork(struct budget *budget, struct budget *parent, double share, double random);
void budget__end_fork(struct budget *budget, struct budget *parent);

/* Over how much of the probes' cost `last_share` is measured. */
uint64_t budget__step(const struct budget *budget);

/* Takes what there is to report about the time since the last call. */
struct event_exit_windows budget__report(struct budget *budget, bool last);
