#include "analysis/time/native_time.h"

struct native_time native_time__of(const struct process_list *processes)
{
	struct native_time time = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_SAMPLES)
		if (count->key.kind == PLACE_NATIVE)
			time.by_kind[count->key.evidence] += count->amount;
	FOR_EACH_PROCESS(process, processes)
		if (process->is_stripped && process->samples[PLACE_NATIVE])
			time.caveat =
				"A stripped Ruby names only the functions that it exports, so "
				"some of its allocation, calls and lookup count elsewhere.";
	time.reason = time.by_kind[NATIVE_NOT_RECORDED] ? NO_DETAILS : NULL;
	return time;
}
