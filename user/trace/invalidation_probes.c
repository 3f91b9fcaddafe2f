/* Arms a binary's invalidation probes, and says for each process whether they count. */
#include "trace/probes.h"
#include "trace/session.h"

void invalidation_probes__arm(struct tracer *tracer, struct known_binary *binary)
{
	struct probe_request request = { .program = tracer->programs.on_invalidation,
					 .multi = tracer->programs.has_multi_uprobes,
					 .binary = binary,
					 .sites = &binary->ruby->invalidations.sites };

	if (tracer->options.exits != EXITS_OFF && request.sites->count)
		binary->invalidation_status =
			probe_set__attach(&binary->invalidation_probes, &request);
}

static char *why_not_counted(const struct tracer *tracer, const struct known_binary *binary,
			     const char *no_sites_reason)
{
	if (tracer->options.exits == EXITS_OFF)
		return xstrdup("the recording was made with --exits off");
	if (no_sites_reason[0])
		return xstrdup(no_sites_reason);
	if (binary->invalidation_status)
		return xasprintf("the kernel refused the probes (%s)",
				 strerror(-binary->invalidation_status));
	return xstrdup(binary->modified ? "its binary was modified in place" : "");
}

void invalidation_probes__describe(struct tracer *tracer, const struct process *process)
{
	const struct known_binary *binary = process->binary;
	const struct invalidation_sites *sites = &binary->ruby->invalidations;
	__cleanup(cleanup_free) char *yjit = why_not_counted(tracer, binary, sites->yjit_reason);
	__cleanup(cleanup_free) char *zjit = why_not_counted(tracer, binary, sites->zjit_reason);

	listeners__emit(tracer->listeners,
			EVENT(invalidation_counting, .process = process->event,
			      .missed = process->ran_uncounted, .yjit_reason = text__of(yjit),
			      .zjit_reason = text__of(zjit)));
}
