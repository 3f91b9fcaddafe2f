/* From a task to its ids and to the Ruby process that it belongs to. */
#pragma once

#include "maps.h"

/* The id that rbloupe's namespace has for the struct pid at `address`, or 0 if it cannot see it. */
__u32 pid_in_own_namespace(__u64 address);

static __always_inline __u32 task_pid(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return task->tgid;
	return pid_in_own_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 task_tid(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return task->pid;
	return pid_in_own_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline struct upid *pid_at_level(struct pid *pid, __u64 level)
{
	void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);

	return numbers + level * bpf_core_type_size(struct upid);
}

static __always_inline struct process_entry *task_process(struct task_struct *task)
{
	__u32 pid = task_pid(task);

	if (!(*ENTERED_WORD(&shared, pid) & ENTERED_BIT(pid)))
		return NULL;
	return bpf_map_lookup_elem(&processes, &pid);
}

static __always_inline bool task_is_executing(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}
