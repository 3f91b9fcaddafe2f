#include "profile/intake/counters.h"

#include "profile/intake/checked.h"
#include "profile/jit_counters.h"
#include "util/text.h"

static bool only_rises(const char *name)
{
	static const char *const names[] = { "compile_time_ns",
					     "compiled_block_count",
					     "compiled_iseq_count",
					     "invalidation_count",
					     "yjit_insns_count",
					     "zjit_insn_count",
					     NULL };

	return text__is_among(name, names) || jit_counters__counts_side_exits(name);
}

/* Call it before `counter` takes the event's value. A count that falls shows a reset. */
static void watch_for_reset(struct readings *readings, struct counter *counter, const char *name,
			    const struct event_stat *event)
{
	counter->previous = counter->last;
	counter->reading = readings->count;
	if (event->withdrawn || event->value >= counter->last ||
	    readings->last_fall == readings->count || !only_rises(name))
		return;
	readings->was_reset = true;
	readings->last_fall = readings->count;
	/* Those that did not fall were cleared too, and have caught up. */
	for (size_t i = 0; i < readings->counter_count; i++) {
		struct counter *each = &readings->counters[i];
		uint64_t held = each->reading == readings->count ? each->previous : each->last;

		if (__builtin_add_overflow(each->cleared, held, &each->cleared))
			each->cleared = 0;
	}
}

void counters__on_reading(void *context, const struct event_stats_reading *event)
{
	struct profile *profile = context;
	struct process *process = checked__process(profile, event->process);

	if (!process)
		return;
	process->readings.from_fork |= event->at_fork && !process->readings.count;
	process->readings.was_reset |= event->after_reset;
	process->readings.count++;
	process->readings.at_exit = event->at_exit;
}

/* `counter` is as it was before the event. */
static void add_to_side_exits(struct readings *readings, const struct counter *counter,
			      const struct event_stat *event)
{
	struct counter *sum = &readings->side_exits;

	sum->name = counter->name;
	sum->in_first_reading |= readings->count == 1;
	sum->withdrawn |=
		event->withdrawn || event->value < counter->last ||
		__builtin_add_overflow(sum->last, event->value - counter->last, &sum->last);
	if (readings->count == 1)
		sum->first = sum->last;
}

void counters__on_stat(void *context, const struct event_stat *event)
{
	struct profile *profile = context;
	struct process *process = checked__process(profile, event->process);
	struct counter counter = { .name = checked__name(profile, event->name),
				   .first = event->value };
	uint64_t key[] = { event->process, counter.name };
	struct readings *readings;
	uint32_t slot;

	if (!process || counter.name == NO_NAME ||
	    !checked__holds(profile, process->readings.count))
		return;
	readings = &process->readings;
	counter.in_first_reading = readings->count == 1;
	slot = *slots__at(&profile->counter_slots, key, sizeof(key), readings->counter_count);
	if (slot == readings->counter_count)
		ARRAY_PUSH(readings->counters, readings->counter_count, readings->counter_capacity,
			   counter);
	if (jit_counters__counts_side_exits(profile__name(profile, counter.name)))
		add_to_side_exits(readings, &readings->counters[slot], event);
	watch_for_reset(readings, &readings->counters[slot], profile__name(profile, counter.name),
			event);
	readings->counters[slot].last = event->value;
	readings->counters[slot].withdrawn = event->withdrawn;
}
