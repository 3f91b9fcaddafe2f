/* Whether this host can keep probes within a budget, and how large that is. */
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/guard.h"
#include "trace/session.h"
#include "trace/trace_events.h"
#include "trace/trap_cost.h"
#include "util/clock.h"

#define PROMPT_NICE (-15)
#define PROMPT_SLICE_NS NS_PER_MS

/* Probes stay in until rbloupe runs, so it must not queue behind the processes that it slows. */
static void ask_to_run_promptly(void)
{
	/* struct sched_attr. From Linux 6.12, a short slice lets a task preempt when it wakes. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attributes = { .size = sizeof(attributes),
			 .nice = PROMPT_NICE,
			 .slice_ns = PROMPT_SLICE_NS };

	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

const char *windows__calibrate(const struct programs *programs)
{
	int status;

	if (!programs->has_multi_uprobes || programs->by_trace_events)
		trace_events__remove_abandoned();
	status = trap_cost__measure(programs);
	if (status == 0)
		return NULL;
	if (!programs->by_trace_events)
		return "the cost of a probe could not be measured";
	if (status == -EPERM || status == -EACCES)
		return "on this kernel, probes in single processes need a writable "
		       "/sys/kernel/tracing, or CAP_SYS_ADMIN and CAP_DAC_OVERRIDE to mount one";
	return "this kernel can put probes in single processes neither by a link nor by tracefs";
}

void windows__prepare(struct tracer *tracer)
{
	struct windows *windows = &tracer->windows;

	windows->next_ns = UINT64_MAX;
	windows->earning = 1;
	if (tracer->options.exits != EXITS_AUTO) {
		/* Only to tell what the probes have cost. */
		windows__calibrate(&tracer->programs);
		return;
	}
	ask_to_run_promptly();
	windows->unavailable = windows__calibrate(&tracer->programs);
	if (!windows->unavailable && !(windows->guard = guard__start(&tracer->programs)))
		windows->unavailable = "rbloupe could not start the thread that keeps the budget";
}

void windows__share_budget(struct tracer *tracer)
{
	const struct tracer_options *options = &tracer->options;

	if (options->budget_is_for_all)
		tracer->windows.earning = overhead__update(
			&tracer->windows.overhead,
			own_cost__clocks(&tracer->programs, options->rate_hz), options->budget);
}
