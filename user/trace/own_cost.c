#include "trace/own_cost.h"

#include <math.h>
#include <sys/resource.h>

#include "util/clock.h"

#define FADING 0.9
/* The probes always get this part, and have this one until the cost is known. */
#define LEAST_PART 0.1
#define FIRST_PART 0.4

static struct cpu_tally sum_of_cpus(const struct programs *programs)
{
	struct cpu_tally sum = { 0 };

	for (uint32_t slot = 0; slot < programs->walk_slots; slot++) {
		const struct cpu_tally *tally = &programs->shared->claims[slot].tally;

		sum.samples += tally->samples;
		sum.overhead_ns += tally->overhead_ns;
		sum.traps[0] += tally->traps[0];
		sum.traps[1] += tally->traps[1];
	}
	return sum;
}

struct event_end own_cost__total(const struct programs *programs)
{
	const __u32 *trap_ns = programs->shared->trap_ns;
	struct cpu_tally tally = sum_of_cpus(programs);
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return (struct event_end){
		.user_cpu_ns = clock__read(CLOCK_PROCESS_CPUTIME_ID),
		.bpf_cpu_ns = programs__cpu_ns(programs),
		.max_rss_bytes = usage.ru_maxrss * KIB,
		.trap_ns = tally.traps[0] * trap_ns[0] + tally.traps[1] * trap_ns[1],
		.has_traps = trap_ns[1] != 0,
	};
}

double overhead__update(struct overhead *overhead, const struct programs *programs,
			unsigned int rate_hz, double budget)
{
	struct cpu_tally tally = sum_of_cpus(programs);
	uint64_t spent_ns = clock__read(CLOCK_PROCESS_CPUTIME_ID) + tally.overhead_ns;
	uint64_t traced_ns = tally.samples * (NS_PER_S / rate_hz);

	if (overhead->spent_ns) {
		overhead->late_spent =
			FADING * overhead->late_spent + (double)(spent_ns - overhead->spent_ns);
		overhead->late_traced =
			FADING * overhead->late_traced + (double)(traced_ns - overhead->traced_ns);
	}
	overhead->spent_ns = spent_ns;
	overhead->traced_ns = traced_ns;
	if (overhead->late_traced < 1)
		return FIRST_PART;
	return fmax(1 - overhead->late_spent / overhead->late_traced / budget, LEAST_PART);
}
