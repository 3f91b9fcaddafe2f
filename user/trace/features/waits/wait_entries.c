#include "trace/features/waits/wait_entries.h"

#include <bpf/bpf.h>

#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/kernel/programs.h"
#include "util/clock.h"

#define ENTER_TRIES 3

bool wait_entries__add(const struct trace *trace, uint32_t tid, const struct wait_entry *entry)
{
	if (bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.waiting), &tid, entry, BPF_NOEXIST))
		return false;
	list_wait(trace->shared, tid);
	return true;
}

void wait_entries__await_queueing(const struct trace *trace, const struct thread_survey *survey,
				  const struct vm_thread *thread, uint32_t tid)
{
	struct sleeper_key sleeper = { .thread = thread->address, .process = survey->process->id };

	if (walker__may_be_queued(survey->walker))
		bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.sleepers), &sleeper, &tid,
				    BPF_ANY);
}

/* The request that the kernel side has for the thread. If it has no watch, this gives it one. */
static uint64_t watched_request(const struct trace *trace, struct thread_survey *survey,
				uint32_t tid, uint64_t since_ns)
{
	struct request_watch watch = { survey->process->id, .known.wall_ns = since_ns,
				       .is_still = true };
	int watches = bpf_map__fd(trace->bpf->maps.request_watches);
	struct memory memory = process__memory(survey->process);

	if (bpf_map_lookup_elem(watches, &tid, &watch) == 0)
		return watch.process == survey->process->id ? watch.request : 0;
	if (!walker__request_place(survey->walker, &watch.place))
		return 0;
	watch.request = memory__word(&memory, watch.place.object);
	return bpf_map_update_elem(watches, &tid, &watch, BPF_NOEXIST) ? 0 : watch.request;
}

void wait_entries__tell_start(const struct trace *trace, struct thread_survey *survey, uint32_t tid,
			      const struct wait_entry *entry)
{
	struct moment_record moment = { RECORD_MOMENT,
					survey->process->id,
					tid,
					.from_ns = entry->others_from_ns,
					.until_ns = entry->since_ns,
					.key = entry->key };

	if (!trace->options.slow_ns)
		return;
	moment.request = watched_request(trace, survey, tid, moment.from_ns);
	if (moment.from_ns < moment.until_ns)
		CALL_FEATURES(trace, record, survey->process, &moment, sizeof(moment));
}

bool wait_entries__withdraw(const struct trace *trace, uint32_t tid, uint64_t since_ns)
{
	int waiting = bpf_map__fd(trace->bpf->maps.waiting);
	struct wait_entry now;

	return bpf_map_lookup_elem(waiting, &tid, &now) == 0 && now.since_ns == since_ns &&
	       bpf_map_delete_elem(waiting, &tid) == 0;
}

/* /proc says only that it is ready to run, so its CPU is asked. */
static bool awaits_cpu(const struct trace *trace, const struct thread_observation *seen)
{
	return !seen->motion.moved && seen->task.state == 'R' &&
	       programs__run_on(trace->bpf->progs.is_running, seen->tid, proc__cpu(seen->tid));
}

/*
 * From the moment of the entry, the kernel side ends the wait when the thread wakes. Had it woken
 * just before, the entry would count while it runs, so it is withdrawn unless the thread has not
 * moved. Returns whether that settles the matter.
 */
static bool enter_wait(const struct trace *trace, struct thread_survey *survey,
		       const struct vm_thread *thread, uint64_t since_ns)
{
	struct thread_observation seen;
	struct wait_entry entry;

	if (!thread_survey__look(survey, thread, &seen) || !seen.tid ||
	    UNWALKED_TID(wait_slot_of(trace->shared, seen.tid)->unwalked) == (uint64_t)seen.tid)
		return true;
	if (awaits_cpu(trace, &seen))
		seen.wait = WAIT_CPU;
	else if (seen.running)
		return true;
	entry = thread_survey__wait(survey, &seen);
	entry.thread = wait__is_blocked(seen.wait) ? thread->address : 0;
	entry.since_ns = entry.others_from_ns = since_ns;
	if (!wait_entries__add(trace, seen.tid, &entry))
		return true;
	if (thread_observation__holds(&seen)) {
		wait_entries__await_queueing(trace, survey, thread, seen.tid);
		wait_entries__tell_start(trace, survey, seen.tid, &entry);
		return true;
	}
	/* This may take out a wait that has begun this instant, which the next try then finds. */
	return !wait_entries__withdraw(trace, seen.tid, since_ns);
}

void wait_entries__add_earlier(const struct trace *trace, struct ruby_process *process,
			       uint64_t start_ns)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };

	thread_survey__open_in(&survey, process, trace);
	for (size_t i = 0; i < survey.threads.count; i++) {
		const struct vm_thread *thread = &survey.threads.items[i];
		uint64_t since_ns = process->since_ns > start_ns ? process->since_ns : start_ns;

		for (int try = 0; try < ENTER_TRIES && thread->tid &&
				  !enter_wait(trace, &survey, thread, since_ns);
		     try++)
			since_ns = clock__now();
	}
	counts__lose(trace->counts, LOSS_WAITS,
		     !survey.threads.complete && process__has_vm(process));
}
