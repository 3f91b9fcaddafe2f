/*
 * An M:N thread that waits has no native thread, and neither has a fiber that a scheduler has
 * parked, so the kernel's tracepoint never sees them. Their time is estimated by looking: the whole
 * time since the last look goes to where each is now.
 */
#include <stdlib.h>

#include "trace/counts.h"
#include "trace/feature.h"
#include "trace/features/waits/wait_kinds.h"
#include "trace/processes/thread_survey.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (50 * NS_PER_MS)
#define SEARCH_INTERVAL_NS NS_PER_S /* for a process that has shown neither */
#define FIBERS_PER_LOOK 64	    /* chosen by chance, to stand for all */
#define REST_PER_LOOK 50	    /* so that looking takes 2% of a core at most */

struct parked_waits {
	const struct trace *trace;
	size_t slot;
	uint64_t next_ns;
	bool told_of_threads, told_of_fibers;
};

struct thread_looks {
	uint64_t looked_ns;
	bool has_shared_threads, has_scheduler;
	bool has_new_fiber; /* so the next search is not waited for */
};

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	struct parked_waits *looks = state;
	struct thread_looks *own = process__state(process, looks->slot);
	bool had_any = own->has_shared_threads || own->has_scheduler;
	const struct thread_record *thread = record;

	(void)size;
	if (thread->type != RECORD_THREAD || !process->binary->verified)
		return;
	own->has_shared_threads |= !thread->tid;
	own->has_new_fiber |= thread->flags & THREAD_IN_FIBER;
	if (!had_any && (own->has_shared_threads || own->has_new_fiber))
		looks->next_ns = clock__earlier(looks->next_ns, clock__now() + LOOK_INTERVAL_NS);
}

static void search(struct thread_looks *own, struct ruby_process *process)
{
	struct live_vm vm = process__own_vm(process);
	__cleanup(vm_threads__free) struct vm_threads threads = vm_threads__list(&vm);

	own->has_scheduler = own->has_new_fiber = false;
	for (size_t i = 0; i < threads.count; i++) {
		own->has_shared_threads |= threads.items[i].descheduled;
		own->has_scheduler |= live_vm__has_scheduler(&vm, threads.items[i].address);
	}
}

static void count_descheduled(struct thread_survey *survey, uint64_t ns)
{
	struct thread_observation seen;

	for (size_t i = 0; i < survey->threads.count; i++) {
		const struct vm_thread *thread = &survey->threads.items[i];
		struct wait_entry entry;

		if (!thread->descheduled || !thread_survey__look(survey, thread, &seen))
			continue;
		entry = thread_survey__wait(survey, &seen);
		counts__hold(survey->trace->counts, &entry.key, ns);
	}
}

/* One that only waits to be asked for more, as an Enumerator's does, is not waiting. */
static void count_fibers(struct thread_survey *survey, struct vm_fibers fibers, uint64_t ns)
{
	size_t step = fibers.count / FIBERS_PER_LOOK + 1;
	struct thread_observation seen;

	for (size_t first = 0; first < fibers.count; first += step) {
		size_t chosen = first + (size_t)random() % step;
		struct wait_entry entry;

		if (chosen >= fibers.count ||
		    !thread_survey__look_at_fiber(survey, fibers.items[chosen], &seen))
			continue;
		entry = thread_survey__wait(survey, &seen);
		if (wait_kinds__is_scheduled(survey->dictionary, entry.key.stack))
			counts__hold(survey->trace->counts, &entry.key, ns * step);
	}
	survey->threads.complete &= !fibers.incomplete;
}

static void tell(const struct trace *trace, bool *told, const struct ruby_process *process,
		 const char *what)
{
	if (!*told)
		sentences__add(
			trace->notices,
			"pid %d has %s, whose waits are estimated from at most %llu looks a second",
			process->pid, what, NS_PER_S / LOOK_INTERVAL_NS);
	*told = true;
}

static void look_at(struct parked_waits *looks, struct ruby_process *process)
{
	const struct trace *trace = looks->trace;
	struct thread_looks *own = process__state(process, looks->slot);
	uint64_t now = clock__now(), start_ns = announcer__start_ns(trace->announcer);
	uint64_t since_ns =
		own->looked_ns ?: (process->since_ns > start_ns ? process->since_ns : start_ns);
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	__cleanup(vm_fibers__free) struct vm_fibers fibers = { 0 };

	if (own->looked_ns && !own->has_shared_threads && !own->has_scheduler &&
	    !own->has_new_fiber && !trace->finishing && now - since_ns < SEARCH_INTERVAL_NS)
		return;
	own->looked_ns = now;
	search(own, process);
	if (!own->has_shared_threads && !own->has_scheduler)
		return;
	thread_survey__open_in(&survey, process, trace);
	if (own->has_scheduler)
		fibers = thread_survey__fibers(&survey);
	own->looked_ns = now = clock__now();
	if (own->has_shared_threads) {
		count_descheduled(&survey, now - since_ns);
		tell(trace, &looks->told_of_threads, process, "M:N threads");
	}
	if (own->has_scheduler) {
		count_fibers(&survey, fibers, now - since_ns);
		tell(trace, &looks->told_of_fibers, process, "fibers under a scheduler");
	}
	counts__lose(trace->counts, LOSS_WAITS,
		     !survey.threads.complete && process__has_vm(process));
}

static bool may_have_any(const struct ruby_process *process)
{
	return !process->ended && process->binary->verified &&
	       process->binary->ruby->vm.layout.thread_ractor != LAYOUT_ABSENT;
}

static void limit_sleep(void *state, uint64_t *until_ns)
{
	*until_ns = clock__earlier(*until_ns, ((struct parked_waits *)state)->next_ns);
}

static void look_if_due(void *state)
{
	struct parked_waits *looks = state;
	const struct trace *trace = looks->trace;
	uint64_t cpu_ns, rest_ns, least_ns = SEARCH_INTERVAL_NS / 2;

	if (clock__now() < looks->next_ns && !trace->finishing)
		return;
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	FOR_EACH_TRACED(process, trace) {
		const struct thread_looks *own = process__state(process, looks->slot);

		if (may_have_any(process))
			look_at(looks, process);
		if (!process->ended &&
		    (own->has_shared_threads || own->has_scheduler || !process->binary->verified))
			least_ns = LOOK_INTERVAL_NS;
	}
	rest_ns = (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_PER_LOOK;
	if (rest_ns < least_ns)
		rest_ns = least_ns;
	/* Looks at fixed intervals could keep meeting one phase of a periodic thread. */
	looks->next_ns = clock__now() + rest_ns + (uint64_t)random() % rest_ns;
}

static void *open_parked_waits(const struct trace *trace)
{
	if (!trace->options.wall)
		return NULL;
	return COPY_OF((struct parked_waits){
		trace,
		.slot = process_table__reserve(trace->processes, sizeof(struct thread_looks)) });
}

const struct feature parked_waits_feature = {
	.open = open_parked_waits,
	.stopping = look_if_due,
	.limit_sleep = limit_sleep,
	.record = take_record,
	.update = look_if_due,
};
