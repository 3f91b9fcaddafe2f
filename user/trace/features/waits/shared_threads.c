/*
 * An M:N thread that waits has no native thread, so the scheduler's tracepoint never sees it. Its
 * time is estimated by looking: the whole time since the last look goes to where it is now.
 */
#include <stdlib.h>

#include "trace/processes/thread_survey.h"
#include "trace/session.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (50 * NS_PER_MS)
#define SEARCH_INTERVAL_NS NS_PER_S /* for a process that has shown no such thread */
#define REST_PER_LOOK 50	    /* so that looking takes 2% of a core at most */

static bool has_descheduled_thread(struct process *process)
{
	struct live_vm vm = process__vm(process);
	__cleanup(vm_threads__free) struct vm_threads threads = vm_threads__list(&vm);

	for (size_t i = 0; i < threads.count; i++)
		if (threads.items[i].descheduled)
			return true;
	return false;
}

static void count_descheduled(struct tracer *tracer, struct process *process, uint64_t ns)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	struct thread_observation sighting;

	thread_survey__open(&survey, process, tracer->dictionary, tracer->programs.seed);
	for (size_t i = 0; i < survey.threads.count; i++) {
		const struct vm_thread *thread = &survey.threads.items[i];
		struct wait_entry entry;

		if (!thread->descheduled || !thread_survey__look(&survey, thread, &sighting))
			continue;
		entry = thread_survey__wait(&survey, &sighting);
		drain__hold(tracer, &entry.key, ns);
	}
	tracer->lost[LOSS_WAITS] += !survey.threads.complete && process__has_vm(process);
}

static void look_at(struct tracer *tracer, struct process *process)
{
	uint64_t now = clock__now(), start_ns = tracer->announcer.start_ns;
	uint64_t since_ns =
		process->looked_ns ?: (process->since_ns > start_ns ? process->since_ns : start_ns);

	if (process->looked_ns && !process->has_shared_threads && !tracer->finishing &&
	    now - since_ns < SEARCH_INTERVAL_NS)
		return;
	process->looked_ns = now;
	if (!process->has_shared_threads && !has_descheduled_thread(process))
		return;
	process->has_shared_threads = true;
	count_descheduled(tracer, process, now - since_ns);
	if (!tracer->said_shared_threads)
		tracer__notice(
			tracer,
			"pid %d has M:N threads, whose waits are estimated from at most %llu "
			"looks a second",
			process->pid, NS_PER_S / LOOK_INTERVAL_NS);
	tracer->said_shared_threads = true;
}

static bool may_have_shared_threads(const struct process *process)
{
	return !process->ended && process->binary->verified &&
	       process->binary->ruby->vm.layout.native_dedicated != LAYOUT_ABSENT;
}

void shared_threads__count(struct tracer *tracer)
{
	uint64_t cpu_ns, rest_ns;

	if (!tracer->options.wall || (clock__now() < tracer->next_look_ns && !tracer->finishing))
		return;
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (may_have_shared_threads(process))
			look_at(tracer, process);
	rest_ns = (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_PER_LOOK;
	if (rest_ns < LOOK_INTERVAL_NS)
		rest_ns = LOOK_INTERVAL_NS;
	/* Looks that kept a beat could keep meeting one phase of a periodic thread. */
	tracer->next_look_ns = clock__now() + rest_ns + (uint64_t)random() % rest_ns;
}
