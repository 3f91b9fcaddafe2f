#include "trace/thread_survey.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define MAX_SYSCALL_BYTES 256

static void take_record(const void *record, void *context)
{
	const struct thread_record *thread = record;
	struct thread_survey *survey = context;

	if (thread->type == RECORD_THREAD)
		process__add_thread(survey->process, thread);
	else
		dictionary__add_record(survey->dictionary, record);
}

static void note_task(pid_t tid, void *context)
{
	struct thread_survey *survey = context;
	struct proc_status status;

	if (proc__status(tid, &status))
		number_map__set(&survey->own_tids, status.innermost, tid);
}

void thread_survey__open(struct thread_survey *survey, struct process *process,
			 struct dictionary *dictionary, uint64_t seed)
{
	struct walker_output output = { take_record, survey, seed, process->id };
	struct live_vm vm = process__vm(process);

	*survey = (struct thread_survey){ .process = process,
					  .dictionary = dictionary,
					  .walker = walker__new(&vm, &output),
					  .threads = vm_threads__list(&vm) };
	proc__each_thread(process->pid, note_task, survey);
}

void thread_survey__close(struct thread_survey *survey)
{
	cleanup_walker(&survey->walker);
	vm_threads__free(&survey->threads);
	number_map__free(&survey->own_tids);
}

/* The address that the task sleeps on, or 0. A wait with a timeout resumes as restart_syscall. */
static uint64_t futex_of(pid_t tid)
{
	__cleanup(cleanup_free) char *text = proc__read(tid, "syscall", MAX_SYSCALL_BYTES, NULL);
	char *arguments;
	long number = text ? strtol(text, &arguments, 10) : -1;

	return number == SYS_futex || number == SYS_restart_syscall ? strtoull(arguments, NULL, 16)
								    : 0;
}

bool thread_survey__look(struct thread_survey *survey, const struct vm_thread *thread,
			 struct thread_sighting *sighting)
{
	struct live_vm vm = process__vm(survey->process);
	pid_t tid = thread->tid ? (pid_t)number_map__get(&survey->own_tids, thread->tid) : 0;

	*sighting = (struct thread_sighting){ 0 };
	if (tid && proc__status(tid, &sighting->task) &&
	    sighting->task.process == survey->process->pid)
		sighting->tid = tid;
	sighting->motion = walker__walk(survey->walker, thread);
	sighting->wait = walker__wait(survey->walker, sighting->tid ? futex_of(tid) : 0);
	sighting->running =
		sighting->motion.moved || (sighting->tid && sighting->task.state == 'R');
	sighting->id = walker__send_thread(survey->walker, sighting->tid);
	return live_vm__has_thread(&vm, thread->address) &&
	       (thread->address == live_vm__main_thread(&vm) ||
		!walker__thread_has_ended(survey->walker, thread->address));
}

bool thread_sighting__holds(const struct thread_sighting *sighting)
{
	struct proc_status now;

	return proc__status(sighting->tid, &now) && now.state == sighting->task.state &&
	       now.switches == sighting->task.switches;
}
