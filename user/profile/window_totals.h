/*
 * What a process's windows saw of its time, and the weights that its exits get from that. The
 * windows are dealt into groups by the second in which they were open.
 */
#pragma once

#include "event/event.h"

#define WINDOW_GROUPS 32

/* An amount that was seen, times what its weights make of it. Zeroed if it stands for no more. */
struct weighed {
	double beyond; /* how much more it stands for */
	double spread; /* its part in the uncertainty */
};

struct weighed weighed__of(double seen, double weight);

/* Amounts of one process, added up. */
struct sample_sums {
	double seen, beyond, chance_variance;
	float spreads[WINDOW_GROUPS];
};

void sample_sums__add(struct sample_sums *sums, double seen, struct weighed weighed,
		      uint32_t group);

/* The sums of exit_windows events. */
struct window_totals {
	bool told, lacks_insns;
	double counted_ns, skipped_ns, unknown_ns, probe_ns, whole_ns;
	uint64_t windows, heavy_windows, burst_windows, overruns;
	double doubtful_exits, unwatched_insns;

	/* These are of one process alone. The first two are as its last event has them. */
	double weight;
	uint32_t group;
	struct sample_sums time, insns;
};

/* `elapsed_ns` is the recording's clock. */
void window_totals__add(struct window_totals *totals, const struct event_exit_windows *event,
			uint64_t elapsed_ns);
void window_totals__merge(struct window_totals *sum, const struct window_totals *totals);
/* How many one of these exits stands for. They come after the last event. */
double window_totals__weight(const struct window_totals *totals, const struct event_exits *exits);

/* The CPU time that the windows cover or skip, without that of the probes. */
double window_totals__own_ns(const struct window_totals *totals);
double window_totals__unwatched_ns(const struct window_totals *totals);
/* Without any, the time that was counted whole has to stand for the rest. */
bool window_totals__has_samples(const struct window_totals *totals);
/* The weights are planned beforehand. Times this, they add up to the time that really passed. */
double window_totals__stretch(const struct window_totals *totals);
/* How many exits some that were seen stand for, beside themselves. */
double window_totals__beyond(const struct window_totals *totals, double seen, double beyond);
