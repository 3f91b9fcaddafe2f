#include "analysis/caveats.h"

#include "analysis/place_share.h"

/* A shell's status for a command that a signal ended is above this. */
#define SIGNAL_STATUS 128

struct sentences caveats__of(const struct profile *profile)
{
	static const char *const losses[LOSS_COUNT][2] = {
		[LOSS_SAMPLES] = { "sample was lost", "samples were lost" },
		[LOSS_EXITS] = { "exit was lost", "exits were lost" },
		[LOSS_WAITS] = { "wait was lost", "waits were lost" },
		[LOSS_INVALIDATIONS] = { "invalidation was lost", "invalidations were lost" },
		[LOSS_COMPILES] = { "record of a compilation was lost",
				    "records of compilations were lost" },
		[LOSS_MOMENTS] = { "moment was lost, so slow requests may be missing",
				   "moments were lost, so slow requests may be missing" },
		[LOSS_ALLOCATIONS] = { "sample of allocations was lost",
				       "samples of allocations were lost" },
		[LOSS_PROCESSES] = { "Ruby process could not be followed",
				     "Ruby processes could not be followed" },
	};
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	const char *no_gc = place_share__why_unknown_in(&all, PLACE_GC);
	struct sentences caveats = { 0 };

	if (!profile__is_complete(profile))
		sentences__add(&caveats,
			       "The recording is incomplete: it was cut short or damaged.");
	if (profile->inconsistencies)
		sentences__add(&caveats, "%s missing or impossible.",
			       words__count(profile->inconsistencies, "id or value in it is",
					    "ids or values in it are")
				       .text);
	for (size_t i = 0; i < LOSS_COUNT; i++)
		if (profile->lost[i])
			sentences__add(
				&caveats, "%s.",
				words__count(profile->lost[i], losses[i][0], losses[i][1]).text);
	if (profile->unreadable_samples)
		sentences__add(
			&caveats, "%s a cut or unreadable stack (%.8s).",
			words__count(profile->unreadable_samples, "sample has", "samples have")
				.text,
			words__percent(profile->unreadable_samples,
				       profile->totals[COUNTED_SAMPLES], 1)
				.text);
	if (no_gc)
		sentences__add(&caveats, "GC time is n/a: %s.", no_gc);
	return caveats;
}

bool caveats__is_whole_run(const struct profile *profile, const struct process_list *processes)
{
	FOR_EACH_PROCESS(process, processes)
		if (process__is_known(profile, process) && !(process->from_birth && process->ended))
			return false;
	return profile->command_status <= SIGNAL_STATUS &&
	       (!profile->limit_ns || profile->duration_ns < profile->limit_ns);
}
