/*
 * Finds the long ones among the waits that bpf/waits.bpf.c has not walked. A look finds a wait with
 * a chance that grows with its length, so each find stands for the time since the look before.
 *
 * A wait that is found is entered, so that the kernel side counts the rest of it, and it is given
 * that time less what it has lasted: on average, that is just what the looks have not found.
 *
 * A request's very long waits are few, and must not be missed. They have frequent looks of their
 * own, so the other looks count a request's wait only up to that length, and do not enter it.
 */
#include <stdlib.h>

#include "trace/counts.h"
#include "trace/feature.h"
#include "trace/features/waits/wait_entries.h"
#include "util/clock.h"

#define VERY_LONG_NS (120 * NS_PER_MS)
#define FADING 8 /* of what looks have cost */
/* A wait that is this much too short now may be long enough once the threads have been listed. */
#define LISTING_NS (700 * NS_PER_US)

static const struct look_kind {
	bool is_for_requests;
	uint64_t least_rest_ns;
	double part; /* of the budget, were each of those processes to use a core */
} look_kinds[] = {
	{ true, 150 * NS_PER_MS, 0.2 },
	{ false, 50 * NS_PER_MS, 0.04 },
};

struct long_waits {
	const struct trace *trace;
	size_t slot; /* of whether a process leaves waits unwalked */
	struct look_times {
		uint64_t last_ns, next_ns; /* 0 while none does */
		uint64_t cost_ns;
	} looks[ARRAY_SIZE(look_kinds)];
	bool told;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_SLOT(slot, trace)                                            \
	for (struct wait_slot *slot = next_slot((trace)->shared, NULL); slot; \
	     slot = next_slot((trace)->shared, slot))
/* NOLINTEND(bugprone-macro-parentheses) */

static struct wait_slot *next_slot(struct shared_state *shared, const struct wait_slot *slot)
{
	size_t from = slot ? (size_t)(slot - shared->wait_slots) + 1 : 0;
	const __u8 *used = memchr(shared->used_wait_slots + from, true, WAIT_SLOTS - from);

	return used ? &shared->wait_slots[used - shared->used_wait_slots] : NULL;
}

/* Naming a stack takes longer than many waits, so all are copied first. */
struct long_wait {
	struct wait_slot *slot;
	uint64_t unwalked, at_ns, beyond_ns;
	uint32_t timed_ns;
	bool is_in_request;
	const struct vm_thread *thread;
	struct thread_observation seen;
	struct thread_copy copy;
};

static const struct vm_thread *find_thread(const struct thread_survey *survey, uint32_t tid)
{
	for (size_t i = 0; i < survey->threads.count; i++) {
		const struct vm_thread *thread = &survey->threads.items[i];

		if (thread->tid && number_map__get(&survey->own_tids, thread->tid) == tid)
			return thread;
	}
	return NULL;
}

/* By how much the slot's wait is long enough for this kind of look, if that is not negative. */
static int64_t beyond_ns(const struct look_kind *kind, const struct wait_slot *slot,
			 uint64_t unwalked)
{
	int64_t age_ns = (int64_t)UNWALKED_AGE_NS(unwalked, clock__now());

	if (kind->is_for_requests != (slot->is_in_request && age_ns >= (int64_t)VERY_LONG_NS))
		return INT64_MIN;
	return age_ns - (int64_t)(kind->is_for_requests ? VERY_LONG_NS : slot->long_ns);
}

/* While the slot keeps its mark, the thread has not run. */
static bool take(const struct look_kind *kind, struct thread_survey *survey, struct wait_slot *slot,
		 struct long_wait *wait)
{
	uint64_t unwalked = __atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE);
	pid_t tid = UNWALKED_TID(unwalked);
	int64_t beyond;

	if (!unwalked || slot->process != survey->process->id)
		return false;
	beyond = beyond_ns(kind, slot, unwalked);
	if (beyond < 0)
		return false;
	*wait = (struct long_wait){ slot,
				    unwalked,
				    clock__now(),
				    beyond,
				    timed_wait_ns(slot->long_ns, !slot->place),
				    slot->is_in_request,
				    find_thread(survey, tid),
				    .seen.tid = tid };
	if (!wait->thread) {
		/* It is none of Ruby's, so it is idle and not waiting. */
		if (survey->threads.complete)
			__sync_bool_compare_and_swap(&slot->unwalked, unwalked, 0);
		return false;
	}
	wait->seen.wait =
		slot->place ? thread_survey__wait_of(survey, wait->thread, tid) : WAIT_CPU;
	walker__copy_sleeper(survey->walker, wait->thread, &wait->copy);
	if (__atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE) == unwalked)
		return true;
	stack_copy__free(&wait->copy.stack);
	return false;
}

/* Returns whether the kernel side counts the rest of the wait. */
static bool enter(const struct trace *trace, const struct long_wait *wait, struct wait_entry *entry)
{
	uint32_t tid = wait->seen.tid;

	entry->thread = wait__is_blocked(wait->seen.wait) ? wait->thread->address : 0;
	entry->since_ns = wait->at_ns;
	entry->others_from_ns = wait->at_ns - UNWALKED_AGE_NS(wait->unwalked, wait->at_ns);
	if (wait->slot->unwalked != wait->unwalked || !wait_entries__add(trace, tid, entry))
		return false;
	if (__sync_bool_compare_and_swap(&wait->slot->unwalked, wait->unwalked, 0))
		return true;
	wait_entries__withdraw(trace, tid, entry->since_ns);
	return false;
}

static void count(const struct look_kind *kind, struct thread_survey *survey,
		  struct long_wait *wait, uint64_t gap_ns)
{
	const struct trace *trace = survey->trace;
	struct wait_entry entry;

	walker__walk_copy(survey->walker, &wait->copy);
	wait->seen.id = walker__send_thread(survey->walker, wait->seen.tid);
	entry = thread_survey__wait(survey, &wait->seen);
	entry.is_in_request = wait->is_in_request;
	if (kind->is_for_requests == entry.is_in_request && enter(trace, wait, &entry)) {
		if (entry.thread)
			wait_entries__await_queueing(trace, survey, wait->thread, wait->seen.tid);
		gap_ns += wait->timed_ns - clock__earlier(wait->beyond_ns, gap_ns);
		wait_entries__tell_start(trace, survey, wait->seen.tid, &entry);
	}
	counts__hold(trace->counts, &entry.key,
		     gap_ns * wait_weight_at(&trace->shared->wait_window, wait->at_ns));
}

static void look_at(const struct look_kind *kind, const struct trace *trace,
		    struct ruby_process *process, uint64_t gap_ns)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	__cleanup(cleanup_free) struct long_wait *waits = NULL;
	size_t taken = 0, capacity = 0;
	struct long_wait wait;

	thread_survey__open_in(&survey, process, trace);
	FOR_EACH_SLOT(slot, trace)
		if (take(kind, &survey, slot, &wait))
			ARRAY_PUSH(waits, taken, capacity, wait);
	for (size_t i = 0; i < taken; i++)
		count(kind, &survey, &waits[i], gap_ns);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	struct long_waits *finder = state;

	(void)size;
	if (((const struct signal_record *)record)->type != RECORD_THINNED_WAITS)
		return;
	*(bool *)process__state(process, finder->slot) = true;
	process->frames = process->frames ?: frame_cache__new();
	for (size_t i = 0; i < ARRAY_SIZE(look_kinds); i++)
		if (!finder->looks[i].next_ns)
			finder->looks[i].last_ns = finder->looks[i].next_ns = clock__now();
	if (!finder->told)
		sentences__add(
			finder->trace->notices,
			"pid %d waits too often to read its stack each time within the budget, "
			"so its waits, and those of any like it, are estimated from a sample. A "
			"longer recording or a larger --budget makes that surer",
			process->pid);
	finder->told = true;
}

/* The processes that have a wait that may be long enough. */
static struct number_map find_processes(const struct look_kind *kind, const struct trace *trace)
{
	struct number_map ids = { 0 };

	FOR_EACH_SLOT(slot, trace) {
		uint64_t unwalked = __atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE);

		if (unwalked && beyond_ns(kind, slot, unwalked) > -(int64_t)LISTING_NS)
			number_map__set(&ids, slot->process, 1);
	}
	return ids;
}

static void limit_sleep(void *state, uint64_t *until_ns)
{
	const struct long_waits *finder = state;

	for (size_t i = 0; i < ARRAY_SIZE(look_kinds); i++)
		*until_ns = clock__earlier(*until_ns, finder->looks[i].next_ns ?: UINT64_MAX);
}

static void look(const struct long_waits *finder, const struct look_kind *kind,
		 struct look_times *times)
{
	const struct trace *trace = finder->trace;
	uint64_t now = clock__now(), cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID), gap_ns, rest_ns;
	__cleanup(number_map__free) struct number_map ids = find_processes(kind, trace);
	size_t processes = 0;

	/* A window stands for the rest before it, and so for any time that this look is late by. */
	gap_ns =
		(trace->shared->wait_window.unwatched ? clock__earlier(now, times->next_ns) : now) -
		times->last_ns;
	FOR_EACH_TRACED(process, trace) {
		if (!*(bool *)process__state(process, finder->slot) || process->ended)
			continue;
		processes++;
		if (process->binary->verified && number_map__get(&ids, process->id))
			look_at(kind, trace, process, gap_ns);
	}
	times->cost_ns += clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	times->cost_ns -= times->cost_ns / FADING;
	rest_ns = (uint64_t)((double)times->cost_ns / FADING /
			     (kind->part * trace->options.budget * (double)(processes ?: 1)));
	if (rest_ns < kind->least_rest_ns)
		rest_ns = kind->least_rest_ns;
	if (!kind->is_for_requests)
		trace->shared->wait_reach_ns = rest_ns / 2;
	times->last_ns = now;
	/* Looks at fixed intervals could keep meeting one phase of a periodic thread. */
	times->next_ns = processes ? now + rest_ns / 2 + (uint64_t)random() % rest_ns : 0;
}

static void look_if_due(void *state)
{
	struct long_waits *finder = state;

	for (size_t i = 0; i < ARRAY_SIZE(look_kinds); i++)
		if (finder->looks[i].next_ns &&
		    (clock__now() >= finder->looks[i].next_ns || finder->trace->finishing))
			look(finder, &look_kinds[i], &finder->looks[i]);
}

static void *open_long_waits(const struct trace *trace)
{
	if (!trace->options.wall)
		return NULL;
	return COPY_OF((struct long_waits){
		trace, .slot = process_table__reserve(trace->processes, sizeof(bool)) });
}

const struct feature long_waits_feature = {
	.open = open_long_waits,
	.stopping = look_if_due,
	.limit_sleep = limit_sleep,
	.record = take_record,
	.update = look_if_due,
};
