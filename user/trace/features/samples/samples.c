/* Each process's CPU time as the kernel accounts it, and the samples that were of rbloupe's work.
 */
#include "trace/session.h"

#define LONGEST_UNSEEN_BOOT_NS (500 * NS_PER_MS)

/* A Ruby is found some time after it was executed, and a short one perhaps only as it ends. */
void cpu_times__follow(struct process *process, uint64_t exec)
{
	uint64_t now_ns = process__cpu_ns(process), exec_ns = EXEC_MARK_CPU_NS(exec);
	bool is_new = EXEC_MARK_PID(exec) == (uint64_t)process->pid &&
		      (!now_ns || now_ns - exec_ns < LONGEST_UNSEEN_BOOT_NS);

	process->reported_cpu_ns = is_new ? exec_ns : now_ns;
}

void cpu_times__start(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		process->reported_cpu_ns = process__cpu_ns(process);
}

void cpu_times__read(struct tracer *tracer)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		process->read_cpu_ns = process__cpu_ns(process);
}

void cpu_times__report(struct tracer *tracer, struct process *process)
{
	uint64_t used_ns = process->read_cpu_ns > process->reported_cpu_ns
				   ? process->read_cpu_ns - process->reported_cpu_ns
				   : 0;

	if (!process->event)
		return;
	process->reported_cpu_ns += used_ns;
	shortfall__make_up(tracer, process, used_ns);
	if (used_ns || process->tracer_samples)
		listeners__emit(tracer->listeners,
				EVENT(cpu_time, .process = process->event, .ns = used_ns,
				      .tracer_samples = process->tracer_samples));
	process->tracer_samples = 0;
}

void cpu_times__end(struct tracer *tracer, struct process *process)
{
	process->read_cpu_ns = process->end.cpu_ns;
	cpu_times__report(tracer, process);
}
