#include "trace/budget.h"

#include <math.h>

/*
 * Credit is measured in the process's own time, of which it is a share. A process may borrow
 * against its first second, or a script's start-up alone would end its exact count. It may save
 * up as much, which bounds what a sudden change of load can cost.
 */
#define LOAN_NS (1000.0 * NS_PER_MS)
#define MAX_SAVINGS_NS (1000.0 * NS_PER_MS)
#define SHORTEST_GAP_NS (100.0 * NS_PER_MS)
#define LONGEST_GAP_NS (400.0 * NS_PER_MS)
#define STEP_NS (25.0 * NS_PER_MS)
#define TOO_LITTLE_NS (20.0 * NS_PER_MS)

/* Probes are timed in a tight loop. In Rails, cache and branch misses add up to half as much again.
 */
#define COST_MARGIN 1.75
/* Putting probes in and taking them out costs the process a few page faults and TLB flushes. */
#define WINDOW_COST_NS (100 * NS_PER_US)

#define HEAVY_SHARE 0.5
#define BURST_FACTOR 4

/* The CPU clock of a running process lags by up to a tick, so less time than this says little. */
#define MIN_MEASURABLE_NS (4 * NS_PER_MS)

void budget__init(struct budget *budget, double share)
{
	*budget = (struct budget){ .share = share,
				   .earning = 1,
				   .fork_credit_ns = share * LONGEST_GAP_NS };
}

static void choose_next_window(struct budget *budget, double random)
{
	budget->wanted_ns =
		budget->share * (SHORTEST_GAP_NS + random * (LONGEST_GAP_NS - SHORTEST_GAP_NS));
}

void budget__init_fork(struct budget *budget, struct budget *parent, double share, double random)
{
	*budget = (struct budget){ .share = share, .earning = 1, .interrupted = true };
	choose_next_window(budget, random);
	if (parent) {
		budget->credit_ns = parent->fork_credit_ns;
		parent->fork_credit_ns = 0;
	}
}

void budget__end_fork(struct budget *budget, struct budget *parent)
{
	parent->fork_credit_ns =
		fmin(parent->fork_credit_ns + budget->credit_ns + budget->fork_credit_ns,
		     budget->share * LONGEST_GAP_NS);
	budget->credit_ns = budget->fork_credit_ns = 0;
}

uint64_t budget__step(const struct budget *budget)
{
	return (uint64_t)(budget->share * STEP_NS);
}

static double income(const struct budget *budget)
{
	return budget->share * (budget->repaying ? 1 : budget->earning);
}

void budget__spend(struct budget *budget, uint64_t cpu_ns, uint64_t probe_ns, bool jit_is_on)
{
	uint64_t own_ns = cpu_ns > probe_ns ? cpu_ns - probe_ns : 0;

	budget->credit_ns = fmin(budget->credit_ns + income(budget) * (double)own_ns -
					 COST_MARGIN * (double)probe_ns,
				 budget->share * MAX_SAVINGS_NS);
	budget->repaying &= budget->credit_ns < 0;
	budget->pool.probe_ns += probe_ns;
	if (!jit_is_on)
		return;
	if (budget->armed) {
		budget->pool.counted_cpu_ns += own_ns;
		budget->window_own_ns += own_ns;
		budget->window_probe_ns += probe_ns;
	} else {
		budget->gap_ns += own_ns;
		budget->interrupted = true;
	}
}

uint64_t budget__allowance(const struct budget *budget)
{
	double allowance = budget->credit_ns + (budget->interrupted ? 0 : budget->share * LOAN_NS);

	if (allowance < budget->share * TOO_LITTLE_NS || (!budget->armed && budget__wait(budget)))
		return 0;
	return (uint64_t)(allowance / COST_MARGIN);
}

uint64_t budget__wait(const struct budget *budget)
{
	if (!budget->interrupted || budget->credit_ns >= budget->wanted_ns)
		return 0;
	return (uint64_t)((budget->wanted_ns - budget->credit_ns) / income(budget)) + 1;
}

void budget__open(struct budget *budget)
{
	budget->armed = true;
	budget->credit_ns -= WINDOW_COST_NS;
	budget->pool.windows += budget->interrupted;
	budget->window_own_ns = budget->window_probe_ns = 0;
}

/*
 * A window ends when its credit does. If a burst of exits used that up, the gap begins with the
 * rest of the burst, and the calmer time in the windows does not stand for it.
 */
static bool ends_in_burst(struct window_end end, double whole_ns)
{
	return end.ns && 2 * end.exits > end.hits &&
	       (double)end.exits * whole_ns > BURST_FACTOR * (double)end.all_exits * (double)end.ns;
}

void budget__close(struct budget *budget, struct window_end end, double random)
{
	double whole_ns = (double)(budget->window_probe_ns + budget->window_own_ns);
	double most_ns = fmin((double)end.all_ns, whole_ns + MIN_MEASURABLE_NS);

	budget->armed = false;
	budget->repaying = !budget->interrupted && budget->credit_ns < 0;
	choose_next_window(budget, random);
	budget->pool.heavy_windows +=
		(double)budget->window_probe_ns > HEAVY_SHARE * fmax(whole_ns, most_ns);
	budget->pool.burst_windows += ends_in_burst(end, whole_ns);
}

struct event_exit_windows budget__report(struct budget *budget, bool last)
{
	struct event_exit_windows report = budget->pool;

	if (report.counted_cpu_ns >= MIN_MEASURABLE_NS) {
		report.skipped_cpu_ns = budget->gap_ns;
		budget->gap_ns = 0;
	} else if (last) {
		report.unknown_cpu_ns = budget->gap_ns;
		budget->gap_ns = 0;
	}
	/* A reader may stop at any second, and must not take this time for counted. */
	report.pending_cpu_ns = (int64_t)(budget->gap_ns - budget->told_gap_ns);
	budget->told_gap_ns = budget->gap_ns;
	budget->pool = (struct event_exit_windows){ 0 };
	return report;
}
