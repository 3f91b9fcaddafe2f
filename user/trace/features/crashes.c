/*
 * Decides which signal was a crash. Ruby answers a fault with a report and another signal, and goes
 * on after some, so a crash is the first of the nested signals of which the last had no handler.
 */
#include <signal.h>
#include <sys/wait.h>

#include "trace/processes/process_table.h"

struct crashes {
	const struct trace *trace;
	size_t slot; /* of a pointer to a process's faults, which is NULL until the first */
};

/* The signals that may have crashed a process. */
struct faults {
	struct thread_faults {
		struct fault_record first, last; /* of those that are nested */
	} threads[8];
	struct fault_record crash; /* its signal is 0 while there is none */
};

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

static struct faults **faults_in(const struct crashes *crashes, const struct ruby_process *process)
{
	return process__state(process, crashes->slot);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct fault_record *fault = record;
	struct faults **faults = faults_in(state, process);
	struct thread_faults *thread;

	(void)size;
	if (fault->type != RECORD_FAULT)
		return;
	if (!*faults)
		*faults = xcalloc(1, sizeof(**faults));
	thread = faults_of(*faults, fault->tid);
	if (thread->last.tid != fault->tid || !is_nested(&thread->last, fault))
		thread->first = *fault;
	thread->last = *fault;
	if ((fault->flags & FAULT_IS_FATAL) &&
	    rank(&thread->first, process->pid) > rank(&(*faults)->crash, process->pid))
		(*faults)->crash = thread->first;
}

static void emit_crash(const struct trace *trace, struct ruby_process *process,
		       const struct fault_record *crash)
{
	int status = (int)process->end.wait_status;
	struct event_crash event;

	if (!crash->signal || !process->event)
		return;
	/* The first process of a pid namespace outlives a signal that has no handler. */
	if (process->ended && !WIFSIGNALED(status))
		return;
	event = (struct event_crash){
		.process = process->event,
		.at_ns = announcer__elapsed(trace->announcer, crash->time_ns),
		.signal = crash->signal,
	};
	if (process->binary->verified) {
		event.thread =
			announcer__thread(trace->announcer, process, process, crash->thread, NULL);
		event.stack = dictionary__use_stack(trace->dictionary, crash->stack);
		event.compiler = crash->compiler;
	}
	listeners__emit(trace->listeners, &(struct event){ .kind = EVENT_crash, .crash = event });
}

static void process_gone(void *state, struct ruby_process *process)
{
	const struct crashes *crashes = state;
	struct faults **faults = faults_in(crashes, process);

	if (*faults)
		emit_crash(crashes->trace, process, &(*faults)->crash);
	free(*faults);
	*faults = NULL;
}

/* A process that outlives the recording may be writing its core. */
static void drained(void *state)
{
	const struct crashes *crashes = state;

	if (crashes->trace->finishing)
		FOR_EACH_TRACED(process, crashes->trace)
			process_gone(state, process);
}

static void *open_crashes(const struct trace *trace)
{
	return COPY_OF((struct crashes){
		trace, process_table__reserve(trace->processes, sizeof(void *)) });
}

static void close_crashes(void *state)
{
	const struct crashes *crashes = state;

	FOR_EACH_TRACED(process, crashes->trace)
		free(*faults_in(crashes, process));
}

const struct feature crashes_feature = {
	.open = open_crashes,
	.close = close_crashes,
	.record = take_record,
	.drained = drained,
	.process_gone = process_gone,
};
