#include "profile/intake/memory.h"

#include "profile/intake/checked.h"

static bool is_in_range(const struct event_memory *event)
{
	uint64_t bits = event->resident_bytes | event->anonymous_bytes | event->heap_bytes;

	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++)
		bits |= *GC_STAT_IN(event, stat);
	return bits < MAX_GC_STAT;
}

/* All readings from before a range have the time 0, and the last of them is its first. */
void memory__on_reading(void *context, const struct event_memory *event)
{
	struct process *process = checked__process(context, event->process);
	struct memory_readings *readings;

	if (!process || !checked__holds(context, is_in_range(event)))
		return;
	readings = process->memory = process->memory ?: xcalloc(1, sizeof(*readings));
	if (readings->count && event->at_ns <= readings->last.at_ns) {
		if (readings->last.at_ns)
			return;
		readings->count = 0;
	}
	if (!readings->count)
		readings->first = *event;
	readings->last = *event;
	ARRAY_PUSH(readings->points, readings->count, readings->capacity,
		   (struct memory_point){
			   event->at_ns, event->resident_bytes, event->anonymous_bytes,
			   event->heap_bytes, event->heap_live_slots, event->old_objects,
			   event->major_gc_count, event->age_ns, event->is_marking });
}
