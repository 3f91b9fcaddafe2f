/*
 * The kernel side learns of a wait when a thread leaves the CPU. This enters the waits that it has
 * not seen begin, so that it counts them until their threads wake.
 */
#pragma once

#include "trace/feature.h"
#include "trace/processes/thread_survey.h"

/* Enters the waits that had begun before `start_ns`, or before the process was traced. */
void wait_entries__add_earlier(const struct trace *trace, struct ruby_process *process,
			       uint64_t start_ns);

/* False if the thread has an entry. */
bool wait_entries__add(const struct trace *trace, uint32_t tid, const struct wait_entry *entry);
/* After a look at a thread whose wait has been entered: it may be queued for the GVL meanwhile. */
void wait_entries__await_queueing(const struct trace *trace, const struct thread_survey *survey,
				  const struct vm_thread *thread, uint32_t tid);
/* After that look: tells the other features of the wait up to its entry, and of its request. */
void wait_entries__tell_start(const struct trace *trace, struct thread_survey *survey, uint32_t tid,
			      const struct wait_entry *entry);
/* Takes an entry back. False if the kernel side has replaced it. */
bool wait_entries__withdraw(const struct trace *trace, uint32_t tid, uint64_t since_ns);
