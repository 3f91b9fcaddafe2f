/*
 * Finds the long ones among the waits that bpf/waits.bpf.c has not walked, and enters them. A look
 * finds a wait with a chance that grows with its length. So it is also given the time since the
 * look before, less what it has lasted: on average, that is just what the looks have not found.
 */
#include <bpf/bpf.h>
#include <stdlib.h>

#include "trace/session.h"
#include "trace/thread_survey.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (15 * NS_PER_MS)
#define REST_PER_LOOK 100 /* so that looking takes 1% of a core at most */
/* A wait that is this much too short now may be long enough once its stack has been read. */
#define READING_NS (700 * NS_PER_US)

struct look {
	struct tracer *tracer;
	struct thread_survey survey;
	uint64_t gap_ns;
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

/* While the slot has this mark, the thread has not run, and the kernel side heeds no entry. */
static void enter(struct look *look, struct wait_slot *slot, uint64_t unwalked)
{
	const struct programs *programs = &look->tracer->programs;
	uint32_t tid = UNWALKED_TID(unwalked);
	const struct vm_thread *thread = find_thread(&look->survey, tid);
	struct thread_sighting sighting;
	struct wait_entry entry;
	uint64_t age_ns;

	if (!thread) {
		/* It is none of Ruby's, so it is idle and not waiting. */
		__sync_bool_compare_and_swap(&slot->unwalked, unwalked, 0);
		return;
	}
	if (!thread_survey__look(&look->survey, thread, &sighting))
		return;
	if (!slot->place)
		sighting.wait = WAIT_CPU;
	entry = thread_survey__wait(&look->survey, &sighting);
	entry.thread = sighting.wait == WAIT_BLOCKED ? thread->address : 0;
	entry.since_ns = clock__now();
	age_ns = UNWALKED_AGE_NS(unwalked, entry.since_ns);
	if (age_ns < THINNED_WAIT_NS || slot->unwalked != unwalked ||
	    bpf_map_update_elem(programs->maps.waiting, &tid, &entry, BPF_NOEXIST))
		return;
	if (!__sync_bool_compare_and_swap(&slot->unwalked, unwalked, 0)) {
		waits__withdraw(look->tracer, tid, entry.since_ns);
		return;
	}
	if (sighting.wait == WAIT_BLOCKED)
		waits__await_queueing(look->tracer, &look->survey, thread, tid);
	age_ns -= THINNED_WAIT_NS;
	drain__hold(look->tracer, &entry.key,
		    TIMED_WAIT_NS + (age_ns < look->gap_ns ? look->gap_ns - age_ns : 0));
}

static void look_at(struct tracer *tracer, struct process *process, uint64_t gap_ns)
{
	struct look look = { .tracer = tracer, .gap_ns = gap_ns };

	for (size_t i = 0; i < WAIT_SLOTS; i++) {
		struct wait_slot *slot = &tracer->programs.shared->wait_slots[i];
		uint64_t unwalked = __atomic_load_n(&slot->unwalked, __ATOMIC_ACQUIRE);

		if (!unwalked || slot->process != process->id ||
		    UNWALKED_AGE_NS(unwalked, clock__now()) + READING_NS < THINNED_WAIT_NS)
			continue;
		if (!look.survey.process)
			thread_survey__open(&look.survey, process, tracer->dictionary,
					    tracer->programs.seed);
		enter(&look, slot, unwalked);
	}
	thread_survey__close(&look.survey);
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

/* The processes that have an unwalked wait. */
static struct number_map find_processes(const struct tracer *tracer)
{
	struct number_map ids = { 0 };

	for (size_t i = 0; i < WAIT_SLOTS; i++) {
		const struct wait_slot *slot = &tracer->programs.shared->wait_slots[i];

		if (slot->unwalked && slot->process)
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
	rest_ns = (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_PER_LOOK;
	if (rest_ns < LOOK_INTERVAL_NS)
		rest_ns = LOOK_INTERVAL_NS;
	tracer->long_waits.last_ns = now;
	/* Looks that kept a beat could keep meeting one phase of a periodic thread. */
	tracer->long_waits.next_ns = is_needed ? now + rest_ns + (uint64_t)random() % rest_ns : 0;
}
