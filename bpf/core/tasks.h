/* From a task to its ids and to the Ruby process that it belongs to. */
#pragma once

#include "core/maps.h"
#include "walker/hash.h"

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

static __always_inline __u32 innermost_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *number = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(number, nr);
}

/* User space decides on containers and cgroups. */
static __always_inline bool may_be_target(__u32 pid)
{
	return !settings.family_only || bpf_map_lookup_elem(&family, &pid);
}

static __always_inline bool is_known_ruby(__u32 pid)
{
	return *ENTERED_WORD(&shared, pid) & ENTERED_BIT(pid);
}

/* Spares a bystander the lookup, where even that is too dear. */
static __always_inline bool may_be_wanted(__u32 pid)
{
	return *WANTED_WORD(&shared, pid) & ENTERED_BIT(pid);
}

static __always_inline struct process_entry *task_process(struct task_struct *task)
{
	__u32 pid = task_pid(task);

	return is_known_ruby(pid) ? bpf_map_lookup_elem(&processes, &pid) : NULL;
}

/*
 * The process for which a probe's hit counts, or NULL. While the probes that cover a binary give
 * way to those of single processes, a hit runs both, the newer first.
 */
static __always_inline struct process_entry *probed_process(union probe_cookie cookie,
							    enum probe_program program, __u32 ip)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_entry *process = task_process(task);
	__u32 *counted = &shared.own_hits[program][(__u32)task->pid % OWN_HIT_SLOTS];
	__u32 hit = mix(ip, task->pid) | 1;

	if (!process || process->binary != cookie.binary || cookie.reach == REACH_NONE)
		return NULL;
	if (!settings.has_wide_probes)
		return process;
	if (cookie.reach == REACH_BINARY && *counted == hit) {
		*counted = 0;
		return NULL;
	}
	*counted = cookie.reach == REACH_PROCESS ? hit : 0;
	return process;
}

static __always_inline bool task_is_executing(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}
