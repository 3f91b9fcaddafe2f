/*
 * When one process's exit probes are in, and what time each window stands for. This is the
 * arithmetic alone: windows.c arms the probes and reads the clocks.
 *
 * They stay in while the budget allows. After that they go in at random times, for a length that is
 * fixed beforehand, so that nothing that the program does decides what is seen of it.
 */
#pragma once

#include "event/event.h"
#include "trace/kernel/budget.h"

#define KEPT_WEIGHTS 64 /* more samples than open between two reports */

enum window_kind {
	WINDOW_NONE,
	WINDOW_WHOLE,  /* stays open for as long as it can */
	WINDOW_SAMPLE, /* stands for the time between the windows too */
	/* These two count as time without probes, though their exits are seen. */
	WINDOW_GLANCE, /* looks for a burst, after a hint of one */
	WINDOW_TRIAL,  /* finds what the other choice of sites costs */
};

/* A piece of a process's life. */
struct stretch {
	double wall_ns;
	double cpu_ns;	 /* that of the probes too */
	double probe_ns; /* what they cost */
	double insns;	 /* that the VM interpreted; NAN if that is not known */
};

/* What the probes saw in a window, or in the last part of it. */
struct window_tally {
	double wall_ns, probe_ns, hits, exits;
};

struct window_plan {
	struct budget budget;
	unsigned short random[3];
	enum window_kind open;
	bool interrupted;  /* JIT code has run without the probes */
	bool has_run_long; /* before it was followed; a first look at its exits clears this */
	bool is_barred;	   /* it can have no probes for now, as in a crowd */

	/* The plan runs by the wall clock, sped up to the process's recent use of the CPU. */
	double pace;
	struct stretch paced;
	double left_ns;	     /* of the sample that is open, or else of the gap */
	double look_left_ns; /* of a glance or a trial, by the wall clock */
	double slots;	     /* in a period, of which a window fills one; 1 for a whole window */
	double length_ns;    /* of a slot */
	double after_ns;     /* from the window to the end of its period */
	double planned_income;
	double load, peak_load; /* what the probes cost for each nanosecond of a window */
	double load_weight_ns;	/* the time that `load` rests on, with the past fading */
	bool was_heavy;		/* the last one */
	uint64_t windows;	/* since the count stopped being exact */
	double rest_ns;		/* until the next glance */

	struct stretch unreported; /* of the open window */
	double window_ns;	   /* its own time, but for that */
	struct stretch gap;	   /* since the window before */
	double untold_gap_ns;
	double insns_pace; /* for each nanosecond of the last gap */
	bool lacks_insns;
	uint8_t sample; /* the number of the last */
	float weights[KEPT_WEIGHTS], reported_weights[KEPT_WEIGHTS];
	struct event_exit_windows pool; /* since the last report */
};

/* Its budget must be set up next. */
void window_plan__init(struct window_plan *plan, uint64_t seed, bool interrupted);

/* Accounts for the time since the last call, in which no window opened or closed. */
void window_plan__advance(struct window_plan *plan, struct stretch stretch, bool jit_is_on);

/* The kind of window that should open now. If the budget has no room for it, it is put off. */
enum window_kind window_plan__due(struct window_plan *plan);
bool window_plan__may_glance(const struct window_plan *plan);
/* Whether the open window has had its time. */
bool window_plan__is_over(struct window_plan *plan);
/* How long until either of those may change, by the wall clock. It may be INFINITY. */
double window_plan__wait(const struct window_plan *plan);

/* What a window may cost from now on. For one that is open, 0 means that it must be cut short. */
double window_plan__allowance(const struct window_plan *plan, enum window_kind kind);

/* Samples are numbered from 1, and round again. */
uint8_t window_plan__next_sample(const struct window_plan *plan);
/* How many exits one stands for that was seen in a sample, or in none, before the last report. */
double window_plan__weight(const struct window_plan *plan, uint32_t sample);

void window_plan__open(struct window_plan *plan, enum window_kind kind);
/* `end` is NULL unless the window was cut short for its cost. */
void window_plan__close(struct window_plan *plan, const struct window_tally *all,
			const struct window_tally *end);

/* Takes what there is to report about the time since the last call. Call it about once a second. */
struct event_exit_windows window_plan__report(struct window_plan *plan);
