#include "trace/processes/thread_survey.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/feature.h"
#include "trace/kernel/programs.h"
#include "util/clock.h"

/* A made-up list could take hours to walk. Threads that the kernel vouches for add to the time. */
#define SURVEY_CPU_NS (2 * NS_PER_S)
#define CPU_NS_PER_TASK (2 * NS_PER_MS)
#define MAX_LINE_BYTES 256
#define PROGRESS_POLLS 20
#define PROGRESS_POLL_US 1000

static void take_record(const void *record, void *context)
{
	const struct thread_record *thread = record;
	struct thread_survey *survey = context;

	if (thread->type == RECORD_THREAD)
		thread_table__add(&survey->process->threads, thread, UINT64_MAX);
	else if (thread->type == RECORD_ENDPOINT)
		CALL_FEATURES(survey->trace, record, survey->process, record,
			      sizeof(struct endpoint_record));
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

static void note_own_task(pid_t tid, void *context)
{
	number_map__set(&((struct thread_survey *)context)->own_tids, tid, tid);
}

static void open_survey(struct thread_survey *survey, struct ruby_process *process,
			struct dictionary *dictionary, const struct settings *settings,
			uint64_t era)
{
	struct walker_output output = {
		take_record,	 survey, settings->seed, process->id, settings->endpoints,
		process->frames, era
	};
	struct live_vm vm = process__vm(process), own_vm = process__own_vm(process);

	*survey = (struct thread_survey){ .process = process,
					  .dictionary = dictionary,
					  .walker = walker__new(&vm, &output),
					  .threads = vm_threads__list(&own_vm) };
	proc__each_thread(process->pid, proc__shares_pids(process->pid) ? note_own_task : note_task,
			  survey);
	survey->until_cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) + SURVEY_CPU_NS +
			       survey->own_tids.count * CPU_NS_PER_TASK;
}

void thread_survey__open(struct thread_survey *survey, struct ruby_process *process,
			 struct dictionary *dictionary, uint64_t seed)
{
	open_survey(survey, process, dictionary, &(struct settings){ .seed = seed }, 0);
}

void thread_survey__open_in(struct thread_survey *survey, struct ruby_process *process,
			    const struct trace *trace)
{
	open_survey(survey, process, trace->dictionary, programs__settings(trace->programs),
		    trace->shared->era);
	survey->trace = trace;
}

void thread_survey__close(struct thread_survey *survey)
{
	cleanup_walker(&survey->walker);
	vm_threads__free(&survey->threads);
	number_map__free(&survey->own_tids);
}

/* The system call that a task waits in, with its first argument, or -1. */
static long syscall_of(pid_t tid, uint64_t *argument)
{
	__cleanup(cleanup_free) char *text = proc__read(tid, "syscall", MAX_LINE_BYTES, NULL);
	char *rest = text;
	long number = text ? strtol(text, &rest, 10) : -1;

	if (rest == text)
		return -1;
	*argument = strtoull(rest, NULL, 16);
	return number;
}

/* The address that a task sleeps on, or 0. A wait with a timeout resumes as restart_syscall. */
static uint64_t futex_of(pid_t tid)
{
	uint64_t address = 0;
	long number = syscall_of(tid, &address);

	return number == SYS_futex || number == SYS_restart_syscall ? address : 0;
}

enum wait thread_survey__wait_of(struct thread_survey *survey, const struct vm_thread *thread,
				 pid_t tid)
{
	return walker__wait(survey->walker, thread, tid ? futex_of(tid) : 0);
}

/* The VM still lists it. Its tid is 0 where that comes from libc, whose copy the kernel clears. */
static bool is_ended_first_thread(struct thread_survey *survey, const struct vm_thread *thread,
				  const struct thread_observation *seen)
{
	struct live_vm vm = process__vm(survey->process);
	pid_t pid = survey->process->pid;

	if (seen->tid)
		return seen->task.state == 'Z';
	return thread->address == live_vm__main_thread(&vm) && proc__live_thread(pid) != pid;
}

static bool is_out_of_time(struct thread_survey *survey)
{
	if (clock__read(CLOCK_THREAD_CPUTIME_ID) <= survey->until_cpu_ns)
		return false;
	survey->threads.complete = false;
	return true;
}

bool thread_survey__look(struct thread_survey *survey, const struct vm_thread *thread,
			 struct thread_observation *seen)
{
	struct live_vm vm = process__vm(survey->process);
	pid_t tid = thread->tid ? (pid_t)number_map__get(&survey->own_tids, thread->tid) : 0;

	*seen = (struct thread_observation){ 0 };
	if (is_out_of_time(survey))
		return false;
	if (tid && proc__status(tid, &seen->task) && seen->task.process == survey->process->pid)
		seen->tid = tid;
	if (is_ended_first_thread(survey, thread, seen))
		return false;
	seen->motion = walker__walk(survey->walker, thread);
	seen->wait = thread_survey__wait_of(survey, thread, seen->tid);
	seen->running = seen->motion.moved || (seen->tid && seen->task.state == 'R');
	seen->id = walker__send_thread(survey->walker, seen->tid);
	return live_vm__has_thread(&vm, thread->address) &&
	       (thread->address == live_vm__main_thread(&vm) ||
		!walker__thread_has_ended(survey->walker, thread->address));
}

struct stack_search {
	struct vm_fibers fibers;
	struct live_vm vm;
	uint64_t guard_end;
};

/* A fiber's stack follows a page that guards it. */
static bool add_from_mapping(const struct mapping *mapping, void *context)
{
	struct stack_search *search = context;

	if (!mapping->inode && mapping->writable && mapping->start == search->guard_end)
		vm_fibers__add_from_stack(&search->fibers, &search->vm, mapping->start,
					  mapping->end);
	search->guard_end = mapping->inode || mapping->writable ? 0 : mapping->end;
	return search->fibers.incomplete;
}

static bool uses_fibers(const struct thread_survey *survey)
{
	struct live_vm vm = process__vm(survey->process);

	for (size_t i = 0; i < survey->threads.count; i++)
		if (live_vm__has_used_fibers(&vm, survey->threads.items[i].address))
			return true;
	return false;
}

struct vm_fibers thread_survey__fibers(struct thread_survey *survey)
{
	struct stack_search search = { .vm = process__vm(survey->process) };

	if (!uses_fibers(survey))
		return search.fibers;
	if (!vm_fibers__add_listed(&search.fibers, &search.vm) &&
	    proc__each_mapping(survey->process->pid, add_from_mapping, &search) < 0)
		search.fibers.incomplete = true;
	/* Before 2.7 they are in no pool. */
	search.fibers.incomplete |= strverscmp(survey->process->binary->ruby->version, "2.7") < 0;
	return search.fibers;
}

const struct vm_thread *thread_survey__look_at_fiber(struct thread_survey *survey, uint64_t fiber,
						     struct thread_observation *seen)
{
	struct live_vm vm = process__vm(survey->process);
	uint64_t address = live_vm__thread_of_parked(&vm, fiber);
	const struct vm_thread *thread = survey->threads.items,
			       *end = thread + survey->threads.count;

	while (thread < end && thread->address != address)
		thread++;
	if (thread == end || is_out_of_time(survey) ||
	    !walker__walk_parked(survey->walker, address, fiber))
		return NULL;
	*seen = (struct thread_observation){
		.tid = thread->tid ? (pid_t)number_map__get(&survey->own_tids, thread->tid) : 0,
		.wait = WAIT_IO
	};
	seen->id = walker__send_thread(survey->walker, seen->tid);
	return thread;
}

static uint64_t run_time_of(pid_t tid)
{
	__cleanup(cleanup_free) char *text = proc__read(tid, "schedstat", MAX_LINE_BYTES, NULL);

	return text ? strtoull(text, NULL, 10) : 0;
}

static bool wait_for_progress(pid_t tid)
{
	uint64_t before = run_time_of(tid);

	for (int i = 0; i < PROGRESS_POLLS; i++) {
		usleep(PROGRESS_POLL_US);
		if (run_time_of(tid) > before)
			return true;
	}
	return false;
}

static bool has_sure_leaf(const struct thread_observation *seen)
{
	uint64_t ignored;

	return !seen->tid || seen->motion.moved ||
	       ((seen->task.state == 'S' || syscall_of(seen->tid, &ignored) >= 0) &&
		thread_observation__holds(seen));
}

void thread_survey__confirm_leaf(struct thread_survey *survey, const struct vm_thread *thread,
				 struct thread_observation *seen)
{
	uint64_t first, until_ns = survey->until_cpu_ns;
	bool progressed;

	if (has_sure_leaf(seen))
		return;
	first = walker__send_stack(survey->walker);
	progressed = wait_for_progress(seen->tid);
	/* This look must not be refused halfway. */
	survey->until_cpu_ns = UINT64_MAX;
	thread_survey__look(survey, thread, seen);
	survey->until_cpu_ns = until_ns;
	if (has_sure_leaf(seen) || (progressed && walker__send_stack(survey->walker) == first))
		return;
	seen->motion = walker__walk_callers(survey->walker, thread);
}

struct wait_entry thread_survey__wait(struct thread_survey *survey,
				      const struct thread_observation *seen)
{
	return (struct wait_entry){ .key = { .stack = walker__send_stack(survey->walker),
					     .thread = seen->id,
					     .endpoint = walker__endpoint(survey->walker),
					     .process = survey->process->id,
					     .kind = COUNT_WAIT_NS,
					     .detail = seen->wait } };
}

bool thread_observation__holds(const struct thread_observation *seen)
{
	struct proc_status now;

	return proc__status(seen->tid, &now) && now.state == seen->task.state &&
	       now.switches == seen->task.switches;
}
