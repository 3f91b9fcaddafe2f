/* Whether this host can keep probes within a budget, and how large that is. */
#include "trace/kernel/trace_events.h"
#include "trace/kernel/trap_cost.h"
#include "trace/session.h"
#include "util/clock.h"

const char *windows__calibrate(const struct programs *programs)
{
	int status;

	if (programs->by_trace_events)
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
	windows->unavailable = windows__calibrate(&tracer->programs);
}

void windows__share_budget(struct tracer *tracer)
{
	const struct tracer_options *options = &tracer->options;

	if (options->budget_is_for_all)
		tracer->windows.earning = overhead__update(
			&tracer->windows.overhead,
			own_cost__clocks(&tracer->programs, options->rate_hz), options->budget);
}
