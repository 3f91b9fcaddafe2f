/* A process's threads as they are now: the VM's view of each, joined with the kernel's. */
#pragma once

#include "map_entries.h"
#include "ruby/vm/fibers.h"
#include "ruby/vm/walker.h"
#include "trace/names/dictionary.h"
#include "trace/processes/process.h"

struct trace;

struct thread_survey {
	const struct trace *trace; /* or NULL */
	struct ruby_process *process;
	struct dictionary *dictionary;
	struct walker *walker; /* its records go to those two */
	struct vm_threads threads;
	struct number_map own_tids; /* from the process's pid namespace to rbloupe's */
	uint64_t until_cpu_ns;
};

/* The process's layout must have been verified. The survey must stay where it is. */
void thread_survey__open(struct thread_survey *survey, struct ruby_process *process,
			 struct dictionary *dictionary, uint64_t seed);
/* In a trace, it also names endpoints. */
void thread_survey__open_in(struct thread_survey *survey, struct ruby_process *process,
			    const struct trace *trace);
void thread_survey__close(struct thread_survey *survey);

struct thread_observation {
	pid_t tid; /* in rbloupe's namespace; 0 without a native thread */
	struct proc_status task;
	struct stack_motion motion;
	bool running; /* or ready to */
	enum wait wait;
	uint64_t id; /* of its record */
};

/*
 * Leaves the thread's stack in the walker. False if the thread has ended, or if the survey has
 * taken too long: then its list of threads is no longer complete.
 */
bool thread_survey__look(struct thread_survey *survey, const struct vm_thread *thread,
			 struct thread_observation *seen);

/*
 * A thread that is kept off the CPU while it pushes a frame looks steady, with a stale leaf. After
 * a look, this gives such a thread a moment to go on, and leaves out a leaf that stays in doubt.
 */
void thread_survey__confirm_leaf(struct thread_survey *survey, const struct vm_thread *thread,
				 struct thread_observation *seen);

struct vm_fibers thread_survey__fibers(struct thread_survey *survey);
/* If the fiber is parked, leaves its stack in the walker, and gives its thread; else NULL. */
const struct vm_thread *thread_survey__look_at_fiber(struct thread_survey *survey, uint64_t fiber,
						     struct thread_observation *seen);

/* What the thread waits for now, if it sleeps. `tid` is as in an observation. */
enum wait thread_survey__wait_of(struct thread_survey *survey, const struct vm_thread *thread,
				 pid_t tid);

/* After a look, sends the stack as that of a wait. The entry lacks its thread and its time. */
struct wait_entry thread_survey__wait(struct thread_survey *survey,
				      const struct thread_observation *seen);

/* Whether the native thread has not run since it was observed. */
bool thread_observation__holds(const struct thread_observation *seen);
