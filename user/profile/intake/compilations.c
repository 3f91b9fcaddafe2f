#include "profile/intake/compilations.h"

#include "profile/intake/checked.h"

/* No true figure comes near these, and with them no sum of fewer than 2^24 overflows. */
#define MAX_FIGURE (1LL << 38)
#define MAX_COMPILES (1 << 24)
#define MAX_CHANGES 256
#define MAX_FUTILE (1ULL << 53)
#define NO_COMPILE UINT32_MAX

static bool is_figure(int64_t value)
{
	return value > -MAX_FIGURE && value < MAX_FIGURE;
}

void compilations__on_recording(void *context, const struct event_compile_recording *event)
{
	struct process *process = checked__process(context, event->process);
	struct compile_recording *recording;

	if (!process)
		return;
	recording = &process->compiles;
	recording->missed |= event->missed;
	recording->reason = checked__keep_text(context, event->reason);
	recording->yjit_invalidations_reason =
		checked__keep_text(context, event->yjit_invalidations_reason);
	recording->zjit_invalidations_reason =
		checked__keep_text(context, event->zjit_invalidations_reason);
}

void compilations__on_instruction(void *context, const struct event_instruction *event)
{
	struct profile *profile = context;
	struct compile_store *store = &profile->compiles;
	struct listing_line line = { event->position, checked__name(profile, event->name),
				     checked__name(profile, event->operands) };
	uint32_t index = (uint32_t)store->listing_count;
	struct bytecode *listing;

	if (!id_map__find(&store->listing_ids, event->listing, &index)) {
		if (!checked__define(profile, &store->listing_ids, event->listing, index))
			return;
		ARRAY_PUSH(store->listings, store->listing_count, store->listing_capacity,
			   (struct bytecode){ 0 });
	}
	listing = &store->listings[index];
	if (event->name)
		ARRAY_PUSH(listing->lines, listing->count, listing->capacity, line);
	listing->is_cut |= !event->name;
}

void compilations__on_compile(void *context, const struct event_compile *event)
{
	struct profile *profile = context;
	struct compile_store *store = &profile->compiles;
	struct compile compile = {
		.id = event->id,
		.at_ns = event->at_ns,
		.thread = checked__resolve(profile, &profile->thread_ids, event->thread,
					   UNKNOWN_THREAD),
		.stack =
			checked__resolve(profile, &profile->stack_ids, event->stack, MISSING_STACK),
		.listing = event->listing ? checked__resolve(profile, &store->listing_ids,
							     event->listing, UINT32_MAX) +
						    1
					  : 0,
		.position = event->position,
		.insn = checked__name(profile, event->insn),
		.self = checked__name(profile, event->self),
		.receiver = checked__name(profile, event->receiver),
		.argument = checked__name(profile, event->argument),
		.call = checked__name(profile, event->call),
		.trigger = event->trigger,
		.outcome = event->outcome,
		.has_counters = event->has_counters,
		.has_bytes = event->has_bytes,
		.time_ns = event->time_ns,
		.inline_bytes = event->inline_bytes,
		.outlined_bytes = event->outlined_bytes,
		.first_change = store->change_count,
	};
	struct compile_recording *owner = &profile__process_of(profile, compile.thread)->compiles;

	if (!checked__holds(profile, event->trigger < COMPILE_TRIGGER_COUNT &&
					     event->outcome < COMPILE_OUTCOME_COUNT &&
					     event->time_ns >= 0 && is_figure(event->time_ns) &&
					     is_figure(event->inline_bytes) &&
					     is_figure(event->outlined_bytes) &&
					     store->count < MAX_COMPILES) ||
	    !checked__define(profile, &store->ids, event->id, store->count))
		return;
	ARRAY_PUSH(owner->indexes, owner->count, owner->capacity, (uint32_t)store->count);
	ARRAY_PUSH(store->items, store->count, store->capacity, compile);
}

static struct compile *find_compile(struct profile *profile, uint64_t id)
{
	uint32_t index = checked__resolve(profile, &profile->compiles.ids, id, NO_COMPILE);

	return index == NO_COMPILE ? NULL : &profile->compiles.items[index];
}

void compilations__on_counter(void *context, const struct event_compile_counter *event)
{
	struct profile *profile = context;
	struct compile_store *store = &profile->compiles;
	struct compile *compile = find_compile(profile, event->compile);
	struct compile_change change = { checked__name(profile, event->name), event->is_perf,
					 event->change };

	/* They follow their compilation at once. */
	if (!compile || !checked__holds(profile, compile == &store->items[store->count - 1] &&
							 compile->change_count < MAX_CHANGES &&
							 is_figure(event->change)))
		return;
	ARRAY_PUSH(store->changes, store->change_count, store->change_capacity, change);
	compile->change_count++;
}

void compilations__on_invalidated(void *context, const struct event_compile_invalidated *event)
{
	struct compile *compile = find_compile(context, event->compile);

	if (!compile ||
	    !checked__holds(context, event->kind < INVALIDATION_KIND_COUNT ||
					     event->kind == INVALIDATION_CODE_GC) ||
	    compile->invalidations++)
		return;
	compile->invalidated_ns = event->at_ns;
	compile->invalidated_in = checked__owner(context, event->process);
	compile->invalidation = event->kind;
}

void compilations__on_futile(void *context, const struct event_futile_stubs *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process ||
	    !checked__holds(context, event->count < MAX_FUTILE - process->compiles.futile_count &&
					     event->ns < MAX_FUTILE - process->compiles.futile_ns))
		return;
	process->compiles.futile_count += event->count;
	process->compiles.futile_ns += event->ns;
}
