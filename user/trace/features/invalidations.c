/* Chooses a binary's invalidation probes, and says for each process whether they count. */
#include "trace/session.h"

void invalidation_probes__prepare(struct tracer *tracer, struct known_binary *binary)
{
	struct probe_sites *sites = &binary->standing[PROGRAM_JIT_EVENT].sites;
	const struct probe_sites *switches = &binary->ruby->jit_switches;
	const struct probe_sites *resets = &binary->ruby->stats_resets;

	if (tracer->options.exits != EXITS_OFF)
		*sites = binary->ruby->invalidations.sites;
	/* Only windows need to know when a JIT comes on. */
	for (size_t i = 0; tracer->options.exits == EXITS_AUTO && i < switches->count; i++)
		probe_sites__add(sites, switches->sites[i]);
	for (size_t i = 0; tracer->options.exits != EXITS_OFF && i < resets->count; i++)
		probe_sites__add(sites, resets->sites[i]);
}

static char *why_not_counted(const struct tracer *tracer, const struct known_binary *binary,
			     const char *no_sites_reason)
{
	if (tracer->options.exits == EXITS_OFF)
		return xstrdup("the recording was made with --exits off");
	if (no_sites_reason[0])
		return xstrdup(no_sites_reason);
	return xstrdup(binary->modified ? "its binary was modified in place"
					: binary->standing[PROGRAM_JIT_EVENT].refusal);
}

void invalidation_probes__describe(struct tracer *tracer, const struct process *process)
{
	const struct known_binary *binary = process->binary;
	const struct invalidation_sites *sites = &binary->ruby->invalidations;
	__cleanup(cleanup_free) char *yjit = why_not_counted(tracer, binary, sites->yjit_reason);
	__cleanup(cleanup_free) char *zjit = why_not_counted(tracer, binary, sites->zjit_reason);

	listeners__emit(tracer->listeners,
			EVENT(invalidation_counting, .process = process->event,
			      .missed = process->ran_uncounted ||
					process->standing.missed[PROGRAM_JIT_EVENT],
			      .unwatched = process->standing.was_unwatched,
			      .yjit_reason = text__of(yjit), .zjit_reason = text__of(zjit)));
}
