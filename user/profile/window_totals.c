#include "profile/window_totals.h"

#include <math.h>

/* No honest recording comes near this, and it keeps every sum of estimates in range. */
#define MAX_WEIGHT 1e6

void sample_sums__add(struct sample_sums *sums, double seen, struct weighed weighed, uint32_t group)
{
	sums->seen += seen;
	sums->beyond += weighed.beyond;
	sums->chance_variance += seen > 0 ? weighed.spread * weighed.spread / seen : 0;
	sums->spreads[group % WINDOW_GROUPS] += (float)weighed.spread;
}

double window_totals__weight(const struct window_totals *totals, const struct event_exits *exits)
{
	if (exits->weight_ppm)
		return fmin(fmax((double)exits->weight_ppm / WHOLE_WEIGHT_PPM, 1), MAX_WEIGHT);
	return totals->told ? totals->weight : 1;
}

struct weighed weighed__of(double seen, double weight)
{
	return (struct weighed){ seen * (weight - 1), seen * sqrt(weight * (weight - 1)) };
}

void window_totals__add(struct window_totals *totals, const struct event_exit_windows *event,
			uint64_t elapsed_ns)
{
	double counted = (double)event->counted_cpu_ns, skipped = (double)event->skipped_cpu_ns;
	double whole = fmin((double)event->whole_cpu_ns, counted), sampled = counted - whole;
	double insns = skipped > 0 ? (double)event->expected_insns * sampled / skipped : 0;

	if (sampled > 0)
		totals->weight = fmin((sampled + skipped) / sampled, MAX_WEIGHT);
	else if (!totals->told || !event->pending_cpu_ns)
		totals->weight = 1;
	totals->group = elapsed_ns / NS_PER_S % WINDOW_GROUPS;
	window_totals__merge(totals, &(struct window_totals){
					     .told = true,
					     .lacks_insns = !event->has_insns,
					     .counted_ns = counted,
					     .skipped_ns = skipped,
					     .unknown_ns = (double)event->unknown_cpu_ns +
							   (double)event->pending_cpu_ns,
					     .probe_ns = (double)event->probe_ns,
					     .whole_ns = whole,
					     .barred_ns = (double)event->barred_cpu_ns,
					     .windows = event->windows,
					     .heavy_windows = event->heavy_windows,
					     .burst_windows = event->burst_windows,
					     .overruns = event->overruns,
					     .doubtful_exits = (double)event->doubtful_exits,
					     .unwatched_insns = (double)event->unwatched_insns });
	sample_sums__add(&totals->time, sampled, weighed__of(sampled, totals->weight),
			 totals->group);
	sample_sums__add(&totals->insns, insns, weighed__of(insns, totals->weight), totals->group);
}

void window_totals__merge(struct window_totals *sum, const struct window_totals *totals)
{
	sum->told |= totals->told;
	sum->lacks_insns |= totals->lacks_insns;
	sum->counted_ns += totals->counted_ns;
	sum->skipped_ns += totals->skipped_ns;
	sum->unknown_ns += totals->unknown_ns;
	sum->probe_ns += totals->probe_ns;
	sum->whole_ns += totals->whole_ns;
	sum->barred_ns += totals->barred_ns;
	sum->windows += totals->windows;
	sum->heavy_windows += totals->heavy_windows;
	sum->burst_windows += totals->burst_windows;
	sum->overruns += totals->overruns;
	sum->doubtful_exits += totals->doubtful_exits;
	sum->unwatched_insns += totals->unwatched_insns;
}

double window_totals__unwatched_ns(const struct window_totals *totals)
{
	return fmax(totals->skipped_ns + totals->unknown_ns, 0);
}

double window_totals__own_ns(const struct window_totals *totals)
{
	return totals->counted_ns + window_totals__unwatched_ns(totals);
}

bool window_totals__has_samples(const struct window_totals *totals)
{
	return totals->time.beyond > 0;
}

double window_totals__stretch(const struct window_totals *totals)
{
	double base_ns =
		window_totals__has_samples(totals) ? totals->time.beyond : totals->counted_ns;

	return base_ns > 0 ? fmin(window_totals__unwatched_ns(totals) / base_ns, MAX_WEIGHT) : 0;
}

double window_totals__beyond(const struct window_totals *totals, double seen, double beyond)
{
	return (window_totals__has_samples(totals) ? beyond : seen) *
	       window_totals__stretch(totals);
}
