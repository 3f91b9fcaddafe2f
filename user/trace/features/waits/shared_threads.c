/*
 * An M:N thread that waits has no native thread, so the scheduler's tracepoint never sees it. Its
 * time is estimated by looking: the whole time since the last look goes to where it is now.
 */
#include <stdlib.h>

#include "trace/counts.h"
#include "trace/feature.h"
#include "trace/processes/thread_survey.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (50 * NS_PER_MS)
#define SEARCH_INTERVAL_NS NS_PER_S /* for a process that has shown no such thread */
#define REST_PER_LOOK 50	    /* so that looking takes 2% of a core at most */

struct shared_threads {
	const struct trace *trace;
	size_t slot;
	uint64_t next_ns;
	bool told;
};

struct thread_looks {
	uint64_t looked_ns;
	bool has_any;
};

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	struct thread_looks *own = process__state(process, ((struct shared_threads *)state)->slot);
	const struct thread_record *thread = record;

	(void)size;
	own->has_any |= thread->type == RECORD_THREAD && !thread->tid && process->binary->verified;
}

static bool has_descheduled_thread(struct ruby_process *process)
{
	struct live_vm vm = process__vm(process);
	__cleanup(vm_threads__free) struct vm_threads threads = vm_threads__list(&vm);

	for (size_t i = 0; i < threads.count; i++)
		if (threads.items[i].descheduled)
			return true;
	return false;
}

static void count_descheduled(const struct trace *trace, struct ruby_process *process, uint64_t ns)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	struct thread_observation seen;

	thread_survey__open_in(&survey, process, trace);
	for (size_t i = 0; i < survey.threads.count; i++) {
		const struct vm_thread *thread = &survey.threads.items[i];
		struct wait_entry entry;

		if (!thread->descheduled || !thread_survey__look(&survey, thread, &seen))
			continue;
		entry = thread_survey__wait(&survey, &seen);
		counts__hold(trace->counts, &entry.key, ns);
	}
	counts__lose(trace->counts, LOSS_WAITS,
		     !survey.threads.complete && process__has_vm(process));
}

static void look_at(struct shared_threads *looks, struct ruby_process *process)
{
	const struct trace *trace = looks->trace;
	struct thread_looks *own = process__state(process, looks->slot);
	uint64_t now = clock__now(), start_ns = announcer__start_ns(trace->announcer);
	uint64_t since_ns =
		own->looked_ns ?: (process->since_ns > start_ns ? process->since_ns : start_ns);

	if (own->looked_ns && !own->has_any && !trace->finishing &&
	    now - since_ns < SEARCH_INTERVAL_NS)
		return;
	own->looked_ns = now;
	if (!own->has_any && !has_descheduled_thread(process))
		return;
	own->has_any = true;
	count_descheduled(trace, process, now - since_ns);
	if (!looks->told)
		sentences__add(
			trace->notices,
			"pid %d has M:N threads, whose waits are estimated from at most %llu "
			"looks a second",
			process->pid, NS_PER_S / LOOK_INTERVAL_NS);
	looks->told = true;
}

static bool may_have_shared_threads(const struct ruby_process *process)
{
	return !process->ended && process->binary->verified &&
	       process->binary->ruby->vm.layout.native_dedicated != LAYOUT_ABSENT;
}

static void limit_sleep(void *state, uint64_t *until_ns)
{
	*until_ns = clock__earlier(*until_ns, ((struct shared_threads *)state)->next_ns);
}

static void look_if_due(void *state)
{
	struct shared_threads *looks = state;
	const struct trace *trace = looks->trace;
	uint64_t cpu_ns, rest_ns;

	if (clock__now() < looks->next_ns && !trace->finishing)
		return;
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	FOR_EACH_TRACED(process, trace)
		if (may_have_shared_threads(process))
			look_at(looks, process);
	rest_ns = (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_PER_LOOK;
	if (rest_ns < LOOK_INTERVAL_NS)
		rest_ns = LOOK_INTERVAL_NS;
	/* Looks at fixed intervals could keep meeting one phase of a periodic thread. */
	looks->next_ns = clock__now() + rest_ns + (uint64_t)random() % rest_ns;
}

static void *open_shared_threads(const struct trace *trace)
{
	if (!trace->options.wall)
		return NULL;
	return COPY_OF((struct shared_threads){
		trace,
		.slot = process_table__reserve(trace->processes, sizeof(struct thread_looks)) });
}

const struct feature shared_threads_feature = {
	.open = open_shared_threads,
	.stopping = look_if_due,
	.limit_sleep = limit_sleep,
	.record = take_record,
	.update = look_if_due,
};
