/*
 * The time for which a hypervisor keeps a CPU from the thread on it. Where the kernel leaves that
 * out of the thread's CPU time, the samples must too. One that falls due in it comes late.
 */
#pragma once

#include "core/maps.h"

#define LEAST_LATE_NS 500000
/* Of what the kernel has counted as stolen, this much at most is still to be found. */
#define MOST_UNFOUND_NS 100000000

/* How much stolen time this sample stands for, or 0 if it stands for the thread's own. */
static __always_inline __u64 stolen_ns_of(void *context, struct cpu_tally *tally, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct perf_event *event;
	__u64 counted_ns, stolen_ns;
	__s64 late_ns;

	if (!bpf_core_field_exists(struct rq, prev_steal_time_rq) ||
	    !bpf_core_field_exists(task->se.cfs_rq))
		return 0;
	event = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event);
	late_ns = (__s64)now - BPF_CORE_READ(event, hw.hrtimer._softexpires);
	if (late_ns < LEAST_LATE_NS)
		return 0;
	counted_ns = BPF_CORE_READ(task, se.cfs_rq, rq, prev_steal_time_rq);
	if (tally->stolen_ns + MOST_UNFOUND_NS < counted_ns)
		tally->stolen_ns = counted_ns - MOST_UNFOUND_NS;
	if (tally->stolen_ns >= counted_ns)
		return 0;
	stolen_ns = settings.period_ns * (1 + late_ns / BPF_CORE_READ(event, hw.sample_period));
	tally->stolen_ns += stolen_ns;
	return stolen_ns;
}
