/*
 * Notices that a process has become a Ruby, with no probe in it and no watch on its mappings. When
 * it is sampled, forks or ends, the dynamic linker's list of its libraries is read. What is not
 * known here is left to user/trace/processes/discovery.c.
 */
#pragma once

#include "core/tasks.h"

/* Enters the current process if it has started a known VM. Its memory must not be changing. */
int look_for_vm(void);
/* Has user space look at the current process, unless its new program is known to be no Ruby. */
int report_exec(void);

static __always_inline struct process_entry *current_process(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	/* An ending task has its memory for a while after the exit that would take it out again. */
	if (!is_known_ruby(task_pid(task)) && !(task->flags & PF_EXITING))
		look_for_vm();
	return task_process(task);
}
