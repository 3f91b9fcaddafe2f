/*
 * Finds the long ones among the waits that bpf/waits.bpf.c has not walked, and enters them. A look
 * finds a wait with a chance that grows with its length. So it is also given the time since the
 * look before, less what it has lasted: on average, that is just what the looks have not found.
 */
#include <bpf/bpf.h>
#include <stdlib.h>

#include "trace/processes/thread_survey.h"
#include "trace/session.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (25 * NS_PER_MS)
#define REST_PER_LOOK 100 /* so that looking takes 1% of a core at most */
#define FADING 8	  /* of what looks have cost */
/* A wait that is this much too short now may be long enough once the threads have been listed. */
#define LISTING_NS (700 * NS_PER_US)

/* Naming a stack takes longer than many waits, so all are copied first. */
struct long_wait {
	struct wait_slot *slot;
	uint64_t unwalked, at_ns, beyond_ns;
	const struct vm_thread *thread;
	struct thread_observation sighting;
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

/* By how much the slot's wait is long, if that is not negative. */
static int64_t beyond_ns(const struct wait_slot *slot, uint64_t unwalked)
{
	return (int64_t)UNWALKED_AGE_NS(unwalked, clock__now()) - slot->long_ns;
}

/* While the slot keeps its mark, the thread has not run. */
static bool take(struct thread_survey *survey, struct wait_slot *slot, struct long_wait *wait)
{
	uint64_t unwalked = __atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE);
	pid_t tid = UNWALKED_TID(unwalked);
	int64_t beyond;

	if (!unwalked || slot->process != survey->process->id)
		return false;
	beyond = beyond_ns(slot, unwalked);
	if (beyond < 0)
		return false;
	*wait = (struct long_wait){
		slot, unwalked, clock__now(), beyond, find_thread(survey, tid), .sighting.tid = tid
	};
	if (!wait->thread) {
		/* It is none of Ruby's, so it is idle and not waiting. */
		if (survey->threads.complete)
			__sync_bool_compare_and_swap(&slot->unwalked, unwalked, 0);
		return false;
	}
	wait->sighting.wait =
		slot->place ? thread_survey__wait_of(survey, wait->thread, tid) : WAIT_CPU;
	walker__copy(survey->walker, wait->thread, &wait->copy);
	if (__atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE) == unwalked)
		return true;
	stack_copy__free(&wait->copy.stack);
	return false;
}

/* Returns whether the kernel side counts the rest of the wait. */
static bool enter(struct tracer *tracer, const struct long_wait *wait, struct wait_entry *entry)
{
	uint32_t tid = wait->sighting.tid;

	entry->thread = wait->sighting.wait == WAIT_BLOCKED ? wait->thread->address : 0;
	entry->since_ns = wait->at_ns;
	if (wait->slot->unwalked != wait->unwalked ||
	    bpf_map_update_elem(tracer->programs.maps.waiting, &tid, entry, BPF_NOEXIST))
		return false;
	if (__sync_bool_compare_and_swap(&wait->slot->unwalked, wait->unwalked, 0))
		return true;
	waits__withdraw(tracer, tid, entry->since_ns);
	return false;
}

static void count(struct tracer *tracer, struct thread_survey *survey, struct long_wait *wait,
		  uint64_t gap_ns)
{
	uint32_t timed_ns = timed_wait_ns(wait->slot->long_ns);
	struct wait_entry entry;

	walker__walk_copy(survey->walker, &wait->copy);
	wait->sighting.id = walker__send_thread(survey->walker, wait->sighting.tid);
	entry = thread_survey__wait(survey, &wait->sighting);
	if (enter(tracer, wait, &entry)) {
		if (entry.thread)
			waits__await_queueing(tracer, survey, wait->thread, wait->sighting.tid);
		gap_ns += timed_ns - clock__earlier(wait->beyond_ns, gap_ns);
	}
	drain__hold(tracer, &entry.key, gap_ns);
}

static void look_at(struct tracer *tracer, struct process *process, uint64_t gap_ns)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	__cleanup(cleanup_free) struct long_wait *waits = NULL;
	size_t taken = 0, capacity = 0;
	struct long_wait wait;

	thread_survey__open(&survey, process, tracer->dictionary, tracer->programs.seed);
	for (size_t i = 0; i < WAIT_SLOTS; i++)
		if (take(&survey, &tracer->programs.shared->wait_slots[i], &wait))
			ARRAY_PUSH(waits, taken, capacity, wait);
	for (size_t i = 0; i < taken; i++)
		count(tracer, &survey, &waits[i], gap_ns);
}

void long_waits__follow(struct tracer *tracer, struct process *process)
{
	process->thins_waits = true;
	if (!tracer->long_waits.next_ns)
		tracer->long_waits.last_ns = tracer->long_waits.next_ns = clock__now();
	if (!tracer->long_waits.told)
		tracer__notice(
			tracer,
			"pid %d waits too often to read its stack each time within the budget, "
			"so its waits, and those of any like it, are estimated from a sample",
			process->pid);
	tracer->long_waits.told = true;
}

/* The processes that have a wait that may be long enough. */
static struct number_map find_processes(const struct tracer *tracer)
{
	struct number_map ids = { 0 };

	for (size_t i = 0; i < WAIT_SLOTS; i++) {
		const struct wait_slot *slot = &tracer->programs.shared->wait_slots[i];
		uint64_t unwalked = __atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE);

		if (unwalked && beyond_ns(slot, unwalked) > -(int64_t)LISTING_NS)
			number_map__set(&ids, slot->process, 1);
	}
	return ids;
}

void long_waits__find(struct tracer *tracer)
{
	uint64_t now = clock__now(), cpu_ns, rest_ns;
	__cleanup(number_map__free) struct number_map ids = { 0 };
	bool is_needed = false;

	if (!tracer->long_waits.next_ns || (now < tracer->long_waits.next_ns && !tracer->finishing))
		return;
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	ids = find_processes(tracer);
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (!process->thins_waits || process->ended)
			continue;
		is_needed = true;
		if (process->binary->verified && number_map__get(&ids, process->id))
			look_at(tracer, process, now - tracer->long_waits.last_ns);
	}
	tracer->long_waits.cost_ns += clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	tracer->long_waits.cost_ns -= tracer->long_waits.cost_ns / FADING;
	rest_ns = tracer->long_waits.cost_ns / FADING * REST_PER_LOOK;
	if (rest_ns < LOOK_INTERVAL_NS)
		rest_ns = LOOK_INTERVAL_NS;
	tracer->long_waits.last_ns = now;
	/* Looks that kept a beat could keep meeting one phase of a periodic thread. */
	tracer->long_waits.next_ns =
		is_needed ? now + rest_ns / 2 + (uint64_t)random() % rest_ns : 0;
}
