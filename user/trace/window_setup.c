/* Whether this host can keep probes within a budget, and how large that is. */
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/guard.h"
#include "trace/session.h"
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
	if (!probes__kernel_filters_by_process())
		return "before Linux 6.10 probes cannot be kept within a budget, so they are off "
		       "unless you choose --exits exact";
	if (trap_cost__measure(programs))
		return "the cost of a probe could not be measured, so they are off unless you "
		       "choose --exits exact";
	return NULL;
}

void windows__prepare(struct tracer *tracer)
{
	struct windows *windows = &tracer->windows;

	windows->next_ns = UINT64_MAX;
	memcpy(windows->random, &tracer->programs.seed, sizeof(windows->random));
	windows->earning = 1;
	if (tracer->options.exits != EXITS_AUTO) {
		/* Only to tell what the probes have cost. */
		trap_cost__measure(&tracer->programs);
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
