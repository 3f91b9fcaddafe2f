#include "profile/intake/counts.h"

#include "profile/intake/checked.h"
#include "profile/intake/timeline.h"

/* The largest count that every JSON reader keeps exactly. */
#define MAX_TOTAL (1ULL << 53)
#define MAX_TOTAL_NS ((uint64_t)INT64_MAX)
/* So that the sums of any recording's processes stay in range. */
#define MAX_CPU_AMOUNT (1ULL << 60)
/*
 * A second's samples come before the reading of the JIT's state, so a Ruby that starts with --yjit
 * can seem to be without it for that long.
 */
#define FIRST_READING_NS (3 * NS_PER_S / 2)

void counts__on_lost(void *context, const struct event_lost *event)
{
	struct profile *profile = context;

	if (!checked__holds(profile,
			    event->what < LOSS_COUNT &&
				    event->count <= MAX_TOTAL - profile->lost[event->what]))
		return;
	profile->lost[event->what] += event->count;
	profile->processes[checked__owner(profile, event->process)].lost[event->what] +=
		event->count;
}

static void add_to_totals(struct profile *profile, struct process *process,
			  const struct counted *key, uint64_t amount)
{
	profile->totals[key->type] += amount;
	process->totals[key->type] += amount;
	if (key->type == COUNTED_EXITS)
		process->exits[key->kind] += amount;
	if (count_type__is_wait(key->type))
		process->waits_ns[key->kind] += amount;
	if (key->type == COUNTED_WAITS)
		process->wait_squares[key->kind] += (double)amount * (double)amount;
	if (key->type != COUNTED_SAMPLES)
		return;
	process->samples[key->kind] += amount;
	if (process__runs_no_jit(process) && process->jit_built_in &&
	    profile->duration_ns > process->since_ns &&
	    profile->duration_ns - process->since_ns > FIRST_READING_NS)
		memcpy(process->samples_before_jit, process->samples, sizeof(process->samples));
	if (profile->stacks[key->stack].unreadable)
		profile->unreadable_samples += amount;
}

static void store_count(struct profile *profile, const struct counted *key, uint64_t amount,
			struct weighed weighed)
{
	struct process *process = profile__process_of(profile, key->thread);
	uint32_t slot = *slots__at(&profile->count_slots, key, sizeof(*key), process->count_count);

	if (slot == process->count_count)
		ARRAY_PUSH(process->counts, process->count_count, process->count_capacity,
			   (struct count){ .key = *key });
	process->counts[slot].amount += amount;
	process->counts[slot].weighed.beyond += weighed.beyond;
	process->counts[slot].weighed.spread += weighed.spread;
	if (key->kind == EXIT_KIND_SIDE)
		process->extrapolated_exits += weighed.beyond;
	add_to_totals(profile, process, key, amount);
	timeline__add(profile, key, amount);
	timeline__split(profile, process, slot, amount);
}

static bool is_out_of_focus(const struct profile *profile, uint32_t stack)
{
	return profile->view.focus && !profile->stacks[stack].is_in_focus;
}

static void add_count(struct profile *profile, struct counted key, uint64_t thread, uint64_t stack,
		      uint64_t amount, const struct event_exits *exits)
{
	uint64_t limit = count_type__is_wait(key.type) ? MAX_TOTAL_NS : MAX_TOTAL;
	const struct window_totals *windows;
	struct weighed weighed = { 0 };

	if (!amount || !checked__holds(profile, amount <= limit - profile->totals[key.type]))
		return;
	key.thread = checked__resolve(profile, &profile->thread_ids, thread, UNKNOWN_THREAD);
	key.stack = stack ? checked__resolve(profile, &profile->stack_ids, stack, MISSING_STACK)
			  : NO_STACK;
	if (is_out_of_focus(profile, key.stack))
		return;
	windows = &profile__process_of(profile, key.thread)->windows;
	if (exits)
		weighed = weighed__of((double)amount, window_totals__weight(windows, exits));
	if (weighed.beyond > 0)
		key.group = windows->group;
	store_count(profile, &key, amount, weighed);
}

/* A wait of a kind from a later release is still a wait. Any other count needs a known kind. */
static bool set_kind(struct profile *profile, struct counted *key, uint64_t kind, uint64_t kinds)
{
	key->kind = kind < kinds ? (uint32_t)kind : WAIT_BLOCKED;
	if (key->type == COUNTED_WAITS && kind == WAIT_IDLE)
		key->type = COUNTED_IDLE;
	return checked__holds(profile, kind < kinds || key->type == COUNTED_WAITS);
}

#define DEFINE_COUNT_HANDLER(name, NAME, amount, kind, kinds)                                      \
	void counts__on_##name(void *context, const struct event_##name *event)                    \
	{                                                                                          \
		struct counted key = { .type = COUNTED_##NAME };                                   \
                                                                                                   \
		if (set_kind(context, &key, event->kind, kinds))                                   \
			add_count(context, key, event->thread, event->stack, event->amount, NULL); \
	}
PLAIN_COUNTS(DEFINE_COUNT_HANDLER)

void counts__on_samples(void *context, const struct event_samples *event)
{
	struct counted key = { .type = COUNTED_SAMPLES };

	/* A detail from a later release says nothing here. */
	if (event->place == PLACE_INTERPRETER)
		key.evidence = event->detail < SIGN_COUNT ? event->detail : SIGN_NONE;
	else if (event->place == PLACE_NATIVE)
		key.evidence = event->detail < NATIVE_KIND_COUNT ? event->detail : NATIVE_OTHER;
	else if (event->place == PLACE_GC && event->detail == GC_WORK_MARKING_JIT_CODE)
		key.evidence = GC_WORK_MARKING_JIT_CODE;
	if (set_kind(context, &key, event->place, PLACE_COUNT))
		add_count(context, key, event->thread, event->stack, event->count, NULL);
}

void counts__on_dispatches(void *context, const struct event_dispatches *event)
{
	struct profile *profile = context;
	struct counted key = {
		.type = COUNTED_DISPATCHES,
		.thread = checked__resolve(profile, &profile->thread_ids, event->thread,
					   UNKNOWN_THREAD),
		.stack =
			checked__resolve(profile, &profile->stack_ids, event->stack, MISSING_STACK),
		.operands = checked__operands(profile, event->receiver, 0, event->call, 0),
	};
	const struct process *process = profile__process_of(profile, key.thread);
	const uint64_t *totals = process->totals;

	if (is_out_of_focus(profile, key.stack) ||
	    !checked__holds(profile, event->depth &&
					     event->depth < profile->stacks[key.stack].depth &&
					     event->count <= totals[COUNTED_SAMPLES] -
								     totals[COUNTED_DISPATCHES]))
		return;
	if (profile->stacks[profile__ruby_stack(profile, key.stack)].depth > event->depth + 1)
		key.kind = DISPATCH_DEEPER;
	while (profile->stacks[key.stack].depth > event->depth)
		key.stack = profile->stacks[key.stack].caller;
	if (event->count)
		store_count(profile, &key, event->count, (struct weighed){ 0 });
}

void counts__on_exits(void *context, const struct event_exits *event)
{
	/* A kind from a later release is still known not to be a side exit. */
	struct counted key = {
		.type = COUNTED_EXITS,
		.kind = event->kind < EXIT_KIND_COUNT ? event->kind : EXIT_KIND_UNCLASSIFIED,
		.insn = checked__name(context, event->insn),
		.operands = checked__operands(context, event->receiver, event->argument,
					      event->call, event->call_traits),
		.evidence = event->evidence & EVIDENCE_ALL,
	};

	add_count(context, key, event->thread, event->stack, event->count, event);
}

void counts__on_cpu_time(void *context, const struct event_cpu_time *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process ||
	    !checked__holds(context, event->ns <= MAX_CPU_AMOUNT - process->cpu_ns &&
					     event->tracer_samples <=
						     MAX_CPU_AMOUNT - process->tracer_samples))
		return;
	process->cpu_ns += event->ns;
	process->tracer_samples += event->tracer_samples;
}

void counts__add_moment(struct profile *profile, const struct event_moment *event, uint32_t state)
{
	const struct {
		enum count_type type;
		uint64_t amount;
	} sums[] = { { COUNTED_GVL_WAITERS, event->wait_ns ? 0 : event->gvl_waiters },
		     { COUNTED_ENDED_WAITS,
		       event->wait_ns && state != WAIT_IDLE ? event->waits : 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		add_count(profile, (struct counted){ .type = sums[i].type, .kind = state },
			  event->thread, event->stack, sums[i].amount, NULL);
}

void counts__on_allocations(void *context, const struct event_allocations *event)
{
	struct profile *profile = context;
	struct counted key = {
		.thread = checked__resolve(profile, &profile->thread_ids, event->thread,
					   UNKNOWN_THREAD),
		.stack =
			checked__resolve(profile, &profile->stack_ids, event->stack, MISSING_STACK),
		.leaf = checked__name(profile, event->class),
		.is_hidden = event->is_hidden,
	};
	uint64_t room = MAX_TOTAL - profile->totals[COUNTED_ALLOCATED_BYTES];
	double deviation = (double)event->deviation;

	if (!event->count || is_out_of_focus(profile, key.stack) ||
	    !checked__holds(profile, event->slot_bytes && event->count <= room / event->slot_bytes))
		return;
	key.type = COUNTED_ALLOCATIONS;
	store_count(profile, &key, event->count,
		    (struct weighed){ .spread = deviation * deviation });
	key.type = COUNTED_ALLOCATED_BYTES;
	store_count(profile, &key, event->count * event->slot_bytes, (struct weighed){ 0 });
}

void counts__on_calls(void *context, const struct event_calls *event)
{
	struct counted key = { COUNTED_CALLS, .calls = event->count, .call_site = event->site };

	if (checked__holds(context, event->count && (event->count | event->site) <= UINT32_MAX))
		add_count(context, key, event->thread, event->stack, 1, NULL);
}

void counts__on_cpu_limit(void *context, const struct event_cpu_limit *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process ||
	    !checked__holds(context, event->periods <= MAX_TOTAL - process->cpu_limit.periods))
		return;
	process->cpu_limit.cores_ppm = event->cores_ppm;
	process->cpu_limit.periods += event->periods;
	/* The kernel's two counts are not read at one instant. */
	process->cpu_limit.throttled_periods += event->throttled_periods < event->periods
							? event->throttled_periods
							: event->periods;
}
