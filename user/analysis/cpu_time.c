#include "analysis/cpu_time.h"

#include <math.h>

#include "util/text.h"

/* Of all samples. Less than this is not worth a line. */
#define NOTABLE_SHARE 0.01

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

	FOR_EACH_PROCESS(process, processes) {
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

char *cpu_time__probes_note(const struct profile *profile, const struct process_list *all)
{
	double own = 0, theirs = 0;

	FOR_EACH_PROCESS(process, all) {
		if (cpu_time__why_unaccounted(profile, process))
			continue;
		own += (double)process->tracer_samples;
		theirs += (double)process->totals[COUNTED_SAMPLES];
	}
	if (own <= 1 || own < NOTABLE_SHARE * (own + theirs) || !profile->rate_hz)
		return NULL;
	return xasprintf("rbloupe's probes took another %.2f s (%s of the sum), which no figure "
			 "here includes.",
			 own / (double)profile->rate_hz, words__percent(own, own + theirs, 0).text);
}
