/* Tells the listeners how much of each process's time its probes have seen. */
#include "trace/session.h"

static void tell_interrupted(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;
	uint64_t at_ns = state->interrupted_ns ?: process->since_ns;
	const char *reason = process->lacks_first_thread ? FIRST_THREAD_ENDED : state->reason ?: RAN_BEFORE_PROBES;

	state->told_interrupted = true;
	listeners__emit(tracer->listeners,
			EVENT(exit_counting, .process = process->event, .counting = false,
			      .at_ns = announcer__elapsed(&tracer->announcer, at_ns),
			      .reason = text__of(reason)));
}

void windows__carry_over(struct tracer *tracer, struct process *process)
{
	if (process->windowed.told_interrupted)
		tell_interrupted(tracer, process);
}

void windows__report(struct tracer *tracer, struct process *process, bool last)
{
	struct windowed *state = &process->windowed;
	struct event_exit_windows report;
	bool has_run;

	if (!state->begun || !process->event || state->reported_last)
		return;
	has_run = windows__settle(tracer, process);
	if (state->plan.open && !has_run && tracer->windows.crowded) {
		windows__disarm(tracer, process, "busier processes needed its probes");
		tracer->windows.crowded = false;
	}
	report = window_plan__report(&state->plan);
	report.process = process->event;
	/* Its pace has changed, its window may be due, or its JIT may have come on unseen. */
	if (!last && (has_run || state->plan.open))
		windows__tend(tracer, process);
	state->plan.interrupted |= (process->jit.jit || state->jit_coming) && !state->ever_armed;
	if (state->plan.interrupted && !state->told_interrupted)
		tell_interrupted(tracer, process);
	if (report.counted_cpu_ns || report.probe_ns || report.windows || report.heavy_windows ||
	    report.burst_windows || report.overruns || report.pending_cpu_ns ||
	    report.unwatched_insns)
		listeners__emit(tracer->listeners, &(struct event){ .kind = EVENT_exit_windows,
								    .exit_windows = report });
	state->reported_last = last;
}
