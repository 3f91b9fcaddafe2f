/* Each process's CPU time as the kernel accounts it, and the samples that were of rbloupe's work.
 */
#include "trace/session.h"

void cpu_times__start(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		process->reported_cpu_ns = process__cpu_ns(process);
}

void cpu_times__report(struct tracer *tracer, struct process *process)
{
	uint64_t now_ns, used_ns;

	if (!process->event)
		return;
	now_ns = process__cpu_ns(process);
	used_ns = now_ns > process->reported_cpu_ns ? now_ns - process->reported_cpu_ns : 0;
	process->reported_cpu_ns += used_ns;
	shortfall__make_up(tracer, process, used_ns);
	if (used_ns || process->tracer_samples)
		listeners__emit(tracer->listeners,
				EVENT(cpu_time, .process = process->event, .ns = used_ns,
				      .tracer_samples = process->tracer_samples));
	process->tracer_samples = 0;
}
