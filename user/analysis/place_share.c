#include "analysis/place_share.h"

const char *place_share__why_unknown(const struct process *process, enum place place)
{
	return place == PLACE_GC && process->hides_gc
		       ? "the Ruby has a modular or unknown GC, whose time counts as native"
		       : NULL;
}

const char *place_share__why_unknown_in(const struct process_list *processes, enum place place)
{
	const char *reason = NULL;

	for (size_t i = 0; !reason && i < processes->count; i++)
		if (processes->items[i]->totals[COUNTED_SAMPLES])
			reason = place_share__why_unknown(processes->items[i], place);
	return reason;
}

double place_share__of(const struct process *process, enum place place)
{
	uint64_t samples = process->totals[COUNTED_SAMPLES];

	return samples >= FEWEST_SAMPLES_FOR_SHARE && !place_share__why_unknown(process, place)
		       ? (double)process->samples[place] / (double)samples
		       : -1;
}
