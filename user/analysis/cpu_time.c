#include "analysis/cpu_time.h"

#include <math.h>

const char *cpu_time__why_unaccounted(const struct profile *profile, const struct process *process)
{
	if (!process->has_cpu_time)
		return "the recording does not have it";
	if (profile->some_threads)
		return "it is kept only for whole processes";
	return process->end.unseen ? "the end of the process was not seen" : NULL;
}

struct cpu_time cpu_time__of(const struct profile *profile, const struct process_list *processes)
{
	double sample_s = profile->rate_hz ? 1 / (double)profile->rate_hz : 0;
	struct cpu_time time = { .is_accounted = true };

	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];

		if (cpu_time__why_unaccounted(profile, process)) {
			time.is_accounted = false;
			time.estimating_samples += process->totals[COUNTED_SAMPLES];
		} else {
			time.seconds += fmax(0, (double)process->cpu_ns / NS_PER_S -
							(double)process->tracer_samples * sample_s);
		}
	}
	time.seconds += (double)time.estimating_samples * sample_s;
	if (!time.is_accounted && !profile->rate_hz)
		time.seconds = -1;
	return time;
}
