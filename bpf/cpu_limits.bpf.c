#include "cpu_limits.h"

#include "walker/hash.h"

#define MAX_CGROUP_DEPTH 16
#define NO_QUOTA (~0ULL) /* RUNTIME_INF */

/* A limit may be on any group above the task's, as on a pod. */
__noinline int read_cpu_limit(struct process_entry *process)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_limit_record record = { .type = RECORD_CPU_LIMIT };
	struct task_group *group;

	if (!process || process->limit_generation == shared.generation + 1ULL ||
	    !bpf_core_field_exists(struct cfs_bandwidth, quota))
		return 0;
	process->limit_generation = shared.generation + 1ULL;
	record.process = process->id;
	group = BPF_CORE_READ(task, sched_task_group);
	for (int i = 0; group && i < MAX_CGROUP_DEPTH; i++, group = BPF_CORE_READ(group, parent)) {
		__u64 quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
		__u32 throttled = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);

		if (quota_ns == NO_QUOTA || throttled < record.throttled_periods)
			continue;
		record.group = mix(settings.seed, (__u64)group);
		record.quota_ns = quota_ns;
		record.period_ns = BPF_CORE_READ(group, cfs_bandwidth.period);
		record.periods = BPF_CORE_READ(group, cfs_bandwidth.nr_periods);
		record.throttled_periods = throttled;
	}
	if (record.period_ns)
		bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_NO_WAKEUP);
	return 0;
}
