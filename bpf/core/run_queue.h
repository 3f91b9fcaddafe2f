/* The scheduler's own accounts of a task that is ready to run. A kernel may be built without. */
#pragma once

#include "core/kernel.h"

/* Whether its cgroup's CPU limit keeps it off the CPU. Newer kernels throttle task by task. */
static __always_inline bool task_is_throttled(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled))
		return BPF_CORE_READ(task, throttled);
	return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
	       BPF_CORE_READ(task, se.cfs_rq, throttle_count) > 0;
}

/* Its time in run queues, but for a stay that is going on. */
static __always_inline __u64 task_run_delay_ns(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay)
		       ? BPF_CORE_READ(task, sched_info.run_delay)
		       : 0;
}

/* That stay, for a task that is just being switched to. */
static __always_inline __u64 task_queued_ns(struct task_struct *task)
{
	__u64 since, now;

	if (!bpf_core_field_exists(task->sched_info.last_queued) ||
	    !bpf_core_field_exists(task->se.cfs_rq))
		return 0;
	since = BPF_CORE_READ(task, sched_info.last_queued);
	now = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
	return since && now > since ? now - since : 0;
}
