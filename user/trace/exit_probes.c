/* Arms a binary's exit probes, and says for each process whether its exits are counted. */
#include "trace/probes.h"
#include "trace/session.h"
#include "util/clock.h"

void exit_probes__arm(struct tracer *tracer, struct known_binary *binary)
{
	struct probe_request request = {
		.program = tracer->programs.on_jit_return,
		.multi = tracer->programs.has_multi_uprobes,
		.binary = binary,
		.sites = &binary->ruby->exit_sites.choices[SITES_RARELY_HIT]
	};
	char *reason = binary->no_exits_reason;
	size_t size = sizeof(binary->no_exits_reason);
	int status;

	if (tracer->options.exits == EXITS_OFF) {
		snprintf(reason, size, "the recording was made with --exits off");
	} else if (ruby_binary__site_failure(binary->ruby) == binary->ruby->no_exits_reason) {
		snprintf(reason, size, "%s (%s)", binary->ruby->no_exits_reason,
			 failures__advice(tracer, binary));
	} else if (!request.sites->count) {
		snprintf(reason, size, "%s", binary->ruby->no_exits_reason);
	} else if (tracer->windows.unavailable) {
		snprintf(reason, size, "%s", tracer->windows.unavailable);
	} else {
		status = tracer->options.exits == EXITS_AUTO
				 ? windows__prepare_binary(tracer, binary)
				 : probe_set__attach(&binary->exit_probes, &request);
		if (status)
			snprintf(reason, size, "the kernel refused the probes (%s)",
				 strerror(-status));
	}
}

void exit_probes__describe(struct tracer *tracer, const struct process *process)
{
	const char *reason = process->binary->no_exits_reason;
	bool counting = !reason[0];

	if (counting && process->ran_uncounted)
		reason = "its JIT was running before its binary had been analysed";
	listeners__emit(tracer->listeners,
			EVENT(exit_counting, .process = process->event, .counting = counting,
			      .at_ns = announcer__elapsed(&tracer->announcer, process->since_ns),
			      .missed = process->ran_uncounted, .reason = text__of(reason)));
}

void exit_probes__stop(struct tracer *tracer, struct process *process)
{
	windows__disarm(tracer, process, process->binary->no_exits_reason);
	if (process->event && !process->ended)
		listeners__emit(tracer->listeners,
				EVENT(exit_counting, .process = process->event,
				      .at_ns = announcer__elapsed(&tracer->announcer, clock__now()),
				      .reason = text__of(process->binary->no_exits_reason)));
}
