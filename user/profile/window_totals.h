/*
 * Adds up a process's windows: the short times for which its exit probes were on. An exit's weight
 * is how many exits it stands for. Windows are grouped by the second in which they were open.
 */
#pragma once

#include "event/event.h"

#define WINDOW_GROUPS 32

/* What a weight adds to an amount that was seen. Zeroed if the weight is 1. */
struct weighed {
	double beyond; /* the estimate of what was not seen */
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
	double counted_ns, skipped_ns, unknown_ns, probe_ns, whole_ns, barred_ns;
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
/* Whether any window stood for more time than its own. If not, all counted time stands in. */
bool window_totals__has_samples(const struct window_totals *totals);
/* The factor that corrects the planned weights to the time that really passed unwatched. */
double window_totals__stretch(const struct window_totals *totals);
/* The estimate of the exits that were not seen, with that correction. */
double window_totals__beyond(const struct window_totals *totals, double seen, double beyond);
