/*
 * Decides which signal was a crash. Ruby answers a fault with a report and another signal, and goes
 * on after some, so a crash is the first of the nested signals of which the last had no handler.
 */
#include <signal.h>
#include <sys/wait.h>

#include "trace/session.h"

/* Whether `next` came while the handler of `last` had not returned or jumped out. */
static bool is_nested(const struct fault_record *last, const struct fault_record *next)
{
	if (last->flags & (FAULT_SWITCHES_STACK | FAULT_ON_SIGNAL_STACK))
		return next->flags & FAULT_ON_SIGNAL_STACK;
	return next->native_sp < last->native_sp && next->ruby_position == last->ruby_position;
}

/* The thread's own, or else the one that has been quiet for longest. */
static struct thread_faults *faults_of(struct faults *faults, uint32_t tid)
{
	struct thread_faults *oldest = faults->threads;

	for (size_t i = 0; i < ARRAY_SIZE(faults->threads); i++) {
		if (faults->threads[i].last.tid == tid)
			return &faults->threads[i];
		if (faults->threads[i].last.time_ns < oldest->last.time_ns)
			oldest = &faults->threads[i];
	}
	return oldest;
}

/* A SIGKILL strikes no thread in particular. One that was running says more than the main one. */
static int rank(const struct fault_record *fault, pid_t main_tid)
{
	if (fault->signal != SIGKILL)
		return fault->signal ? 4 : 0;
	if (fault->flags & FAULT_WAS_RUNNING_RUBY)
		return 3;
	return (pid_t)fault->tid == main_tid ? 2 : 1;
}

void crashes__add_fault(struct process *process, const struct fault_record *record)
{
	struct thread_faults *thread;

	if (!process->faults)
		process->faults = xcalloc(1, sizeof(*process->faults));
	thread = faults_of(process->faults, record->tid);
	if (thread->last.tid != record->tid || !is_nested(&thread->last, record))
		thread->first = *record;
	thread->last = *record;
	if ((record->flags & FAULT_IS_FATAL) &&
	    rank(&thread->first, process->pid) > rank(&process->faults->crash, process->pid))
		process->faults->crash = thread->first;
}

void crashes__emit(struct tracer *tracer, struct process *process)
{
	struct fault_record *crash = process->faults ? &process->faults->crash : NULL;
	int status = (int)process->end.wait_status;
	struct event_crash event;

	if (!crash || !crash->signal || !process->event)
		return;
	/* The first process of a pid namespace outlives a signal that has no handler. */
	if (process->ended && !WIFSIGNALED(status))
		return;
	event = (struct event_crash){
		.process = process->event,
		.at_ns = announcer__elapsed(&tracer->announcer, crash->time_ns),
		.signal = crash->signal,
	};
	if (process->binary->verified) {
		event.thread =
			announcer__thread(&tracer->announcer, process, process, crash->thread);
		event.stack = dictionary__use_stack(tracer->dictionary, crash->stack);
		event.compiler = crash->compiler;
	}
	listeners__emit(tracer->listeners, &(struct event){ .kind = EVENT_crash, .crash = event });
	crash->signal = 0;
}
