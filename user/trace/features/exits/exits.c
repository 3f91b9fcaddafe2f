/* Chooses a binary's exit probes, and says for each process whether its exits are counted. */
#include "trace/session.h"
#include "util/clock.h"

void exit_probes__prepare(struct tracer *tracer, struct known_binary *binary)
{
	const struct probe_sites *sites = &binary->ruby->exit_sites.choices[SITES_RARELY_HIT];
	char *reason = binary->no_exits_reason;
	size_t size = sizeof(binary->no_exits_reason);
	int status;

	if (tracer->options.exits == EXITS_OFF) {
		snprintf(reason, size, "the recording was made with --exits off");
	} else if (ruby_binary__site_failure(binary->ruby) == binary->ruby->no_exits_reason) {
		snprintf(reason, size, "%s (%s)", binary->ruby->no_exits_reason,
			 failures__advice(tracer, binary));
	} else if (!sites->count) {
		snprintf(reason, size, "%s", binary->ruby->no_exits_reason);
	} else if (tracer->options.exits == EXITS_EXACT) {
		binary->standing[PROGRAM_JIT_RETURN].sites = *sites;
	} else if (tracer->windows.unavailable) {
		snprintf(reason, size, "%s", tracer->windows.unavailable);
	} else {
		status = windows__prepare_binary(tracer, binary);
		if (status)
			snprintf(reason, size, "the kernel refused the probes (%s)",
				 strerror(-status));
	}
}

static void emit(struct tracer *tracer, const struct process *process, uint64_t at_ns,
		 struct event_exit_counting event)
{
	event.process = process->event;
	event.at_ns = announcer__elapsed(&tracer->announcer, at_ns);
	listeners__emit(tracer->listeners,
			&(struct event){ .kind = EVENT_exit_counting, .exit_counting = event });
}

void exit_probes__describe(struct tracer *tracer, const struct process *process)
{
	const struct known_binary *binary = process->binary;
	const char *reason = binary->no_exits_reason[0]
				     ? binary->no_exits_reason
				     : binary->standing[PROGRAM_JIT_RETURN].refusal;
	bool counting = !reason[0], missed = process->standing.missed[PROGRAM_JIT_RETURN];
	uint64_t at_ns = process->resumed_ns ?: process->since_ns;

	if (counting && process->lacks_first_thread && !binary->standing[PROGRAM_JIT_RETURN].wide) {
		counting = false;
		reason = FIRST_THREAD_ENDED;
		at_ns = clock__now();
	}
	if (counting && process->ran_uncounted)
		reason = "its JIT was running before its binary had been analysed";
	else if (counting && missed)
		reason = process->resumed_ns ? WAS_STOPPED : RAN_BEFORE_PROBES;
	emit(tracer, process, at_ns,
	     (struct event_exit_counting){ .counting = counting,
					   .missed = process->ran_uncounted || missed,
					   .reason = text__of(reason) });
}

void exit_probes__interrupt(struct tracer *tracer, struct process *process, uint64_t at_ns)
{
	process->resumed_ns = clock__now();
	if (process->event)
		emit(tracer, process, at_ns,
		     (struct event_exit_counting){ .reason = text__of(WAS_STOPPED) });
}

void exit_probes__stop(struct tracer *tracer, struct process *process)
{
	const char *reason = process->binary->no_exits_reason;

	windows__disarm(tracer, process, reason);
	if (process->event && !process->ended)
		emit(tracer, process, clock__now(),
		     (struct event_exit_counting){ .reason = text__of(reason) });
}
