#include "analysis/memory_use.h"

#include <math.h>

/* Of the samples, in processes that have no reading at their end. */
#define MOST_UNSEEN 0.1
#define AS_GC_KEY(type, name) #name,

const char *const gc_stat_keys[GC_STAT_COUNT] = { GC_STAT_FIELDS(AS_GC_KEY) };

const char *memory_use__why_unknown(const struct process *process)
{
	return process->memory ? NULL
			       : "it ended before it was read, or an older release recorded it";
}

const char *memory_use__why_no_gc(const struct process *process)
{
	if (!process->memory || process->memory->last.known)
		return memory_use__why_unknown(process);
	return "they were not found: that needs Ruby 3.1 or later, with its default collector and "
	       "a single heap";
}

static bool is_from_zero(const struct process *process)
{
	return process->from_birth && !process->forked;
}

uint64_t memory_use__from_ns(const struct process *process)
{
	return is_from_zero(process) ? process->since_ns : process->memory->first.at_ns;
}

bool memory_use__has_change(const struct process *process)
{
	return process->memory->last.at_ns > memory_use__from_ns(process);
}

int64_t memory_use__change(const struct process *process, enum gc_stat stat)
{
	const struct memory_readings *readings = process->memory;

	return (int64_t)(*GC_STAT_IN(&readings->last, stat) -
			 (is_from_zero(process) ? 0 : *GC_STAT_IN(&readings->first, stat)));
}

int64_t memory_use__resident_change(const struct process *process)
{
	const struct memory_readings *readings = process->memory;

	return (int64_t)(readings->last.resident_bytes -
			 (is_from_zero(process) ? 0 : readings->first.resident_bytes));
}

double memory_use__allocation_rate(const struct process *process)
{
	int64_t objects = memory_use__change(process, GC_STAT_total_allocated_objects);
	uint64_t ns = process->memory->last.at_ns - memory_use__from_ns(process);

	return objects > 0 && memory_use__has_change(process)
		       ? (double)objects * NS_PER_S / (double)ns
		       : 0;
}

struct memory_totals memory_use__totals(const struct profile *profile,
					const struct process_list *processes)
{
	struct memory_totals totals = { 0 };
	uint64_t unseen = 0;

	FOR_EACH_PROCESS(process, processes) {
		bool is_read = !memory_use__why_no_gc(process);

		if (!is_read || (process->ended && !process->outlived))
			unseen += process->totals[COUNTED_SAMPLES];
		if (!is_read)
			continue;
		totals.allocated += fmax(
			(double)memory_use__change(process, GC_STAT_total_allocated_objects), 0);
		totals.major_gcs +=
			fmax((double)memory_use__change(process, GC_STAT_major_gc_count), 0);
		if (process->ended || process->outlived)
			continue;
		totals.resident_bytes += (double)process->memory->last.resident_bytes;
		totals.live_objects += (double)process->memory->last.heap_live_slots;
	}
	totals.are_known =
		totals.resident_bytes > 0 && profile->duration_ns && !profile->some_threads &&
		(double)unseen <=
			MOST_UNSEEN * (double)process_list__total(processes, COUNTED_SAMPLES);
	return totals;
}
