#include "analysis/waits/wait_times.h"

#include <math.h>

#include "analysis/cpu_time.h"
#include "profile/names.h"

#define THROTTLED_SHARE 0.1 /* of the periods */
#define FEWEST_PERIODS 10
/* Of one CPU, which is all that Ruby's threads can use between them. */
#define MOSTLY_WAITING_SHARE 0.5
#define SHORTEST_LIFE_NS NS_PER_S

struct wait_times wait_times__of(const struct profile *profile,
				 const struct process_list *processes)
{
	struct wait_times times = { .reason =
					    !profile->wall ? "the recording was made without --wall"
					    : !profile->wait_kinds ? "an older release recorded it"
								   : NULL };
	double squares = 0;

	FOR_EACH_PROCESS(process, processes) {
		for (size_t kind = 0; kind < WAIT_COUNT; kind++) {
			times.by_kind[kind] += process->waits_ns[kind];
			times.squares[kind] += process->thins_waits * process->wait_squares[kind];
			squares += process->thins_waits * process->wait_squares[kind];
		}
		times.observations += process->totals[COUNTED_SAMPLES] + process->walked_waits;
	}
	times.busy_ns = (double)process_list__total(processes, COUNTED_WAITS);
	if (profile->rate_hz)
		times.busy_ns += (double)process_list__total(processes, COUNTED_SAMPLES) *
				 NS_PER_S / (double)profile->rate_hz;
	if (squares > 0)
		times.observations = (uint64_t)fmin((double)times.observations,
						    times.busy_ns * times.busy_ns / squares);
	return times;
}

bool wait_times__is_throttled(const struct process *process)
{
	const struct cpu_limit *limit = &process->cpu_limit;

	return limit->periods >= FEWEST_PERIODS &&
	       (double)limit->throttled_periods >= THROTTLED_SHARE * (double)limit->periods;
}

char *wait_times__throttling(const struct process *process)
{
	const struct cpu_limit *limit = &process->cpu_limit;
	__cleanup(cleanup_free) char *pid = names__pid(process);

	return xasprintf("The cgroup of %s has a CPU limit of %.3g, and the kernel "
			 "throttled it in %s of the periods in which it ran.",
			 pid, (double)limit->cores_ppm / WHOLE_WEIGHT_PPM,
			 words__percent(limit->throttled_periods, limit->periods, 0).text);
}

struct sentences wait_times__hints(const struct profile *profile,
				   const struct process_list *processes)
{
	const struct process *busiest = NULL, *throttled = NULL;
	struct sentences hints = { 0 };
	double life_ns;

	if (profile->wall)
		return hints;
	FOR_EACH_PROCESS(process, processes) {
		if (!cpu_time__why_unaccounted(profile, process) &&
		    (!busiest || process->cpu_ns > busiest->cpu_ns))
			busiest = process;
		if (!throttled && wait_times__is_throttled(process))
			throttled = process;
	}
	life_ns = busiest ? (double)process__until_ns(profile, busiest) - (double)busiest->since_ns
			  : 0;
	if (throttled) {
		__cleanup(cleanup_free) char *text = wait_times__throttling(throttled);

		sentences__add(&hints, "%s Raise the limit, or run fewer workers under it.", text);
	} else if (busiest && life_ns >= SHORTEST_LIFE_NS &&
		   (double)busiest->cpu_ns < MOSTLY_WAITING_SHARE * life_ns) {
		sentences__add(
			&hints,
			"The threads mostly waited, or had no work: by the kernel's account, the "
			"busiest process was on a CPU for %s of the time.",
			words__percent((double)busiest->cpu_ns, life_ns, 0).text);
	}
	if (hints.count)
		sentences__add(
			&hints,
			"This recording has only CPU time. Record with `--wall` to see the waits.");
	return hints;
}
