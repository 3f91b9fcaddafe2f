#include "trace/kernel/own_cost.h"

#include <math.h>
#include <sys/resource.h>

#include "util/clock.h"

#define FADING 0.8
/*
 * The probes have this part at first, and then ever more of what is really left. The first samples
 * cost the most, since every name is new, and windows that were rare then would blur the whole run.
 */
#define FIRST_PART 0.35
/*
 * They always get a part. It is larger where less than a core is traced: rbloupe's fixed cost then
 * uses up the budget, and windows would be too rare for an estimate.
 */
#define LEAST_PART 0.05
#define LEAST_PART_WHEN_QUIET 0.15

static struct cpu_tally sum_of_cpus(const struct programs *programs)
{
	struct cpu_tally sum = { 0 };

	for (uint32_t slot = 0; slot < programs__settings(programs)->walk_slots; slot++) {
		const struct cpu_tally *tally = &programs->shared->claims[slot].tally;

		sum.samples += tally->samples;
		sum.overhead_ns += tally->overhead_ns;
		sum.bpf_ns += tally->bpf_ns;
		sum.traps[0] += tally->traps[0];
		sum.traps[1] += tally->traps[1];
	}
	return sum;
}

static uint64_t user_cpu_ns(const struct programs *programs)
{
	return clock__read(CLOCK_PROCESS_CPUTIME_ID) + probes__keeper_cpu_ns(programs->probes);
}

struct event_end own_cost__total(const struct programs *programs)
{
	const __u32 *trap_ns = programs->shared->trap_ns;
	struct cpu_tally tally = sum_of_cpus(programs);
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return (struct event_end){
		.user_cpu_ns = user_cpu_ns(programs),
		.bpf_cpu_ns = (int64_t)tally.bpf_ns,
		.max_rss_bytes = usage.ru_maxrss * KIB,
		.trap_ns = tally.traps[0] * trap_ns[0] + tally.traps[1] * trap_ns[1],
		.has_traps = trap_ns[1] != 0,
	};
}

struct overhead_clocks own_cost__clocks(const struct programs *programs,
					const struct tracer_options *options)
{
	struct cpu_tally tally = sum_of_cpus(programs);
	uint64_t server_ns = options->server_pid ? clock__cpu_of(options->server_pid) : 0;

	return (struct overhead_clocks){
		.wall_ns = clock__now(),
		.spent_ns = user_cpu_ns(programs) + server_ns + tally.overhead_ns,
		.traced_ns = tally.samples * (NS_PER_S / options->rate_hz),
	};
}

double overhead__update(struct overhead *overhead, struct overhead_clocks now, double budget)
{
	struct overhead_clocks last = overhead->last;
	double cores, least, left;

	overhead->last = now;
	if (!last.wall_ns)
		return FIRST_PART;
	overhead->wall = FADING * overhead->wall + (double)(now.wall_ns - last.wall_ns);
	overhead->spent = FADING * overhead->spent + (double)(now.spent_ns - last.spent_ns);
	overhead->traced = FADING * overhead->traced + (double)(now.traced_ns - last.traced_ns);
	if (overhead->traced < 1)
		return FIRST_PART;
	cores = overhead->traced / overhead->wall;
	least = fmin(LEAST_PART / fmin(cores, 1), LEAST_PART_WHEN_QUIET);
	left = 1 - overhead->spent / overhead->traced / budget;
	overhead->trust += (1 - FADING) * (1 - overhead->trust);
	return fmax(left >= FIRST_PART ? left : FIRST_PART + overhead->trust * (left - FIRST_PART),
		    least);
}
