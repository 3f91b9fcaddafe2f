/* Enters a process in the `processes` map, and sends user space what it may be too late to read. */
#pragma once

#include "core/walking.h"

#define EEXIST 17

/* Enters the current process, whose VM is that of a binary at this bias. */
int enter_new_vm(__u32 binary, __u64 bias);
/* Sends the current task's title as that of `process`, which may end before user space looks. */
int send_title(__u32 process);
/* Sends a range of the current task's memory as a record of this type, if it has this use. */
int send_range(struct last_range *range, __u64 bias, __u32 process, __u32 use, __u32 type);

/* Copies the JIT's counters out of the current task, as those of `process`. */
static __always_inline void send_counters(const struct process_entry *process,
					  enum record_type type)
{
	struct binary_entry *binary = bpf_map_lookup_elem(&binaries, &process->binary);
	enum last_range_use use = LAST_RANGE_ALWAYS;
	enum running_jit jit;

	if (!binary)
		return;
	jit = process->jit ?: read_jit(&binary->vm, process->bias);
	if (jit)
		use = jit == RUNS_YJIT ? LAST_RANGE_WITH_YJIT : LAST_RANGE_WITH_ZJIT;
	for (int i = 0; i < MAX_LAST_RANGES; i++)
		send_range(&binary->last[i], process->bias, process->id, use, type);
}

/* The parent's counters are where its fork's start. They leave half the ring to other records. */
static __always_inline void send_inherited(const struct process_entry *fork)
{
	struct signal_record copied = { RECORD_FORK_COPIED, fork->id };

	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
	    bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 2)
		return;
	send_counters(fork, RECORD_FORK_MEMORY);
	bpf_ringbuf_output(&records, &copied, sizeof(copied), BPF_RB_NO_WAKEUP);
}

/*
 * Enters `task` under a new id, and wakes user space to look at it while it is alive.
 *
 * `is_fork` is a constant in each caller, and is tested where `parent` could have been. That lets
 * the compiler drop the call of send_range for a new VM, whose callers have no stack left for it.
 */
static __always_inline void enter_process(struct task_struct *task, struct process_entry *entry,
					  bool is_fork, bool had_jit)
{
	struct process_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	__u32 pid = task_pid(task), parent = is_fork ? entry->id : 0;
	long status;

	if (!record) {
		count_loss(LOSS_PROCESSES);
		return;
	}
	entry->id = __sync_fetch_and_add(&shared.last_process_id, 1) + 1;
	if (!is_fork)
		entry->address_space = entry->id;
	*record = (struct process_record){ .type = RECORD_PROCESS,
					   .process = entry->id,
					   .parent = parent,
					   .binary = entry->binary,
					   .pid = pid,
					   .ns_pid = innermost_pid(task),
					   .bias = entry->bias,
					   .time_ns = bpf_ktime_get_ns(),
					   .had_jit = had_jit };
	status = bpf_map_update_elem(&processes, &pid, entry, is_fork ? BPF_ANY : BPF_NOEXIST);
	if (status == -EEXIST) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return;
	}
	if (status) {
		record->process = 0;
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
		return;
	}
	__sync_fetch_and_or(WANTED_WORD(&shared, pid), ENTERED_BIT(pid));
	send_title(entry->id);
	if (is_fork)
		send_inherited(entry);
	else
		record->exec = shared.execs[pid % EXEC_SLOTS];
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}
