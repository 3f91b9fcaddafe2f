/* Emits how often a cgroup's CPU limit has held each process back. */
#include "trace/feature.h"
#include "trace/processes/process_table.h"

struct cpu_limits {
	const struct trace *trace;
	size_t slot; /* of each process's last record */
};

static void *open_cpu_limits(const struct trace *trace)
{
	size_t slot = process_table__reserve(trace->processes, sizeof(struct cpu_limit_record));

	return COPY_OF((struct cpu_limits){ trace, slot });
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct cpu_limits *limits = state;
	struct cpu_limit_record *last = process__state(process, limits->slot);
	const struct cpu_limit_record *now = record;

	(void)size;
	if (now->type != RECORD_CPU_LIMIT)
		return;
	if (process->event && now->group == last->group && now->periods != last->periods)
		listeners__emit(
			limits->trace->listeners,
			EVENT(cpu_limit, .process = process->event,
			      .cores_ppm = now->quota_ns * WHOLE_WEIGHT_PPM / now->period_ns,
			      .periods = now->periods - last->periods,
			      .throttled_periods =
				      now->throttled_periods - last->throttled_periods));
	*last = *now;
}

const struct feature cpu_limits_feature = {
	.open = open_cpu_limits,
	.record = take_record,
};
