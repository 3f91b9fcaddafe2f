#include "analysis/jit/invalidations.h"

const char *const invalidation_meanings[INVALIDATION_KIND_COUNT] = {
	[INVALIDATION_METHOD] = "a method was defined, removed or overridden",
	[INVALIDATION_CONSTANT] = "a constant of the same name was set or removed",
	[INVALIDATION_CONSTANT_CACHE] = "a constant's inline cache was filled after compilation",
	[INVALIDATION_BASIC_OPERATOR] = "an operator such as Integer#+ was redefined",
	[INVALIDATION_SINGLETON_CLASS] = "an object got a singleton class",
	[INVALIDATION_RACTOR] = "a second Ractor started",
	[INVALIDATION_ENVIRONMENT] = "a Proc or Binding captured a frame's local variables",
	[INVALIDATION_TRACEPOINT] = "each discarded all compiled code; outside the total",
};

static const char *why_not_counted(const struct process *process)
{
	const struct invalidation_counting *counting = &process->invalidations;
	const char *reason =
		process__runs_zjit(process) ? counting->zjit_reason : counting->yjit_reason;

	if (!reason)
		return "the recording does not say that they were counted";
	return reason[0] ? reason : NULL;
}

static const char *why_not_exact(const struct profile *profile, const struct process *process)
{
	if (process->invalidations.missed)
		return "some came while its probes were out, as after too many for its budget";
	if (process->lost[LOSS_INVALIDATIONS] ||
	    profile->processes[UNKNOWN_PROCESS].lost[LOSS_INVALIDATIONS])
		return "some invalidations were lost";
	return profile__is_complete(profile) ? NULL : "the recording is incomplete";
}

struct invalidation_count invalidations__count(const struct profile *profile,
					       const struct process_list *processes)
{
	struct invalidation_count sum = { 0 };

	FOR_EACH_PROCESS(process, processes) {
		const char *reason = why_not_counted(process);
		bool has_counts = process->totals[COUNTED_INVALIDATIONS];

		if (process__runs_no_jit(process) && !has_counts)
			continue;
		sum.unwatched |= process->invalidations.unwatched;
		sum.counted |= !reason || has_counts;
		sum.reason = sum.reason ?: reason ?: why_not_exact(profile, process);
	}
	if (!sum.counted && !sum.reason)
		sum.reason = "no JIT is on";
	FOR_EACH_COUNT(count, processes, COUNTED_INVALIDATIONS) {
		sum.by_kind[count->key.kind] += count->amount;
		sum.total += count->key.kind == INVALIDATION_TRACEPOINT ? 0 : count->amount;
	}
	return sum;
}

struct tally invalidations__causes(const struct process_list *processes)
{
	struct tally causes = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_INVALIDATIONS)
		TALLY_ADD(&causes, count->amount, count->key.kind, count->key.stack);
	tally__rank(&causes);
	return causes;
}
