/*
 * The kernel side learns of a wait when a thread leaves the CPU. This enters the waits that had
 * begun before their process was traced.
 */
#include <bpf/bpf.h>

#include "trace/processes/thread_survey.h"
#include "trace/session.h"
#include "util/clock.h"

#define ENTER_TRIES 3

void waits__await_queueing(struct tracer *tracer, const struct thread_survey *survey,
			   const struct vm_thread *thread, uint32_t tid)
{
	struct sleeper_key sleeper = { .thread = thread->address, .process = survey->process->id };

	if (walker__may_be_queued(survey->walker))
		bpf_map_update_elem(tracer->programs.maps.sleepers, &sleeper, &tid, BPF_ANY);
}

bool waits__withdraw(struct tracer *tracer, uint32_t tid, uint64_t since_ns)
{
	int waiting = tracer->programs.maps.waiting;
	struct wait_entry now;

	return bpf_map_lookup_elem(waiting, &tid, &now) == 0 && now.since_ns == since_ns &&
	       bpf_map_delete_elem(waiting, &tid) == 0;
}

/*
 * From the moment of the entry, the kernel side ends the wait when the thread wakes. Had it woken
 * just before, the entry would count while it runs, so it is withdrawn unless the thread has not
 * moved. Returns whether that settles the matter.
 */
static bool enter_wait(struct tracer *tracer, struct thread_survey *survey,
		       const struct vm_thread *thread, uint64_t since_ns)
{
	const struct programs *programs = &tracer->programs;
	struct thread_observation sighting;
	struct wait_entry entry;

	if (!thread_survey__look(survey, thread, &sighting) || !sighting.tid || sighting.running ||
	    UNWALKED_TID(wait_slot_of(programs->shared, sighting.tid)->unwalked) ==
		    (uint64_t)sighting.tid)
		return true;
	entry = thread_survey__wait(survey, &sighting);
	entry.thread = thread->address;
	entry.since_ns = since_ns;
	if (bpf_map_update_elem(programs->maps.waiting, &sighting.tid, &entry, BPF_NOEXIST))
		return true;
	if (thread_observation__holds(&sighting)) {
		waits__await_queueing(tracer, survey, thread, sighting.tid);
		return true;
	}
	/* This may take out a wait that has begun this instant, which the next try then finds. */
	return !waits__withdraw(tracer, sighting.tid, since_ns);
}

static void enter_waits_of(struct tracer *tracer, struct process *process)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	uint64_t start_ns = tracer->announcer.start_ns;

	thread_survey__open(&survey, process, tracer->dictionary, tracer->programs.seed);
	for (size_t i = 0; i < survey.threads.count; i++) {
		const struct vm_thread *thread = &survey.threads.items[i];
		uint64_t since_ns = process->since_ns > start_ns ? process->since_ns : start_ns;

		for (int try = 0; try < ENTER_TRIES && thread->tid &&
				  !enter_wait(tracer, &survey, thread, since_ns);
		     try++)
			since_ns = clock__now();
	}
	tracer->lost[LOSS_WAITS] += !survey.threads.complete && process__has_vm(process);
}

void waits__enter_earlier(struct tracer *tracer)
{
	if (!tracer->options.wall)
		return;
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->parent || process->waits_entered || process->ended ||
		    !process->binary->verified)
			continue;
		process->waits_entered = true;
		enter_waits_of(tracer, process);
	}
}
