/*
 * Keeps the `processes` map: a new VM of a known binary enters it, a fork inherits its parent's
 * entry, and an exec or exit leaves it. User space enters the Rubies that it finds.
 */
#include "core/arrivals.h"
#include "core/cpu_clock.h"
#include "core/debts.h"
#include "core/entering.h"
#include "helpers/mappings.h"

static __always_inline void leave_process(__u32 pid, __u32 executed, __u32 wait_status)
{
	struct process_entry *entry = bpf_map_lookup_elem(&processes, &pid);
	struct process_end_record record = { .type = RECORD_PROCESS_END,
					     .executed = executed,
					     .wait_status = wait_status };

	if (is_known_ruby(pid)) {
		shared.ended[pid % EXEC_SLOTS] = executed ? 0 : pid;
		__sync_fetch_and_and(ENTERED_WORD(&shared, pid), ~ENTERED_BIT(pid));
	}
	if (may_be_wanted(pid))
		__sync_fetch_and_and(WANTED_WORD(&shared, pid), ~ENTERED_BIT(pid));
	if (!entry)
		return;
	record.process = entry->id;
	record.time_ns = bpf_ktime_get_ns();
	record.cpu_ns = process_cpu_ns();
	/* Several threads may each think that they are the last. Only one can delete the entry. */
	if (bpf_map_delete_elem(&processes, &pid) == 0 &&
	    bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&shared.lost_ends, 1);
}

static __always_inline int enter_fork(struct task_struct *child, __u32 parent_pid)
{
	struct process_entry *inherited = bpf_map_lookup_elem(&processes, &parent_pid), entry;

	if (!inherited)
		return 0;
	entry = *inherited;
	entry.ending = 0;
	begin_debts_of_fork(&entry);
	enter_process(child, &entry, true, false);
	return 0;
}

/* From 3.3 a VM starts a thread as it boots, before its JIT. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	__u32 parent_pid = task_pid(parent), child_pid;
	__u8 member = 1;

	current_process();
	if (child->pid != child->tgid)
		return 0;
	child_pid = task_pid(child);
	if (shared.ended[child_pid % EXEC_SLOTS] == child_pid)
		shared.ended[child_pid % EXEC_SLOTS] = 0;
	if (settings.family_only && bpf_map_lookup_elem(&family, &parent_pid) &&
	    bpf_map_update_elem(&family, &child_pid, &member, BPF_ANY))
		count_loss(LOSS_PROCESSES);
	/* User space may have marked the pid just as its last owner ended. */
	if (!is_known_ruby(parent_pid)) {
		if (is_known_ruby(child_pid))
			__sync_fetch_and_and(ENTERED_WORD(&shared, child_pid),
					     ~ENTERED_BIT(child_pid));
		return 0;
	}
	__sync_fetch_and_or(ENTERED_WORD(&shared, child_pid), ENTERED_BIT(child_pid));
	enter_fork(child, parent_pid);
	return 0;
}

/* By the time of sched_process_exec the memory is the new program's. */
static __always_inline int send_memory_before_exec(void)
{
	struct process_entry *process = current_process();

	if (process) {
		send_title(process->id);
		send_counters(process, RECORD_LAST_MEMORY);
	}
	return 0;
}

SEC("tp_btf/sched_prepare_exec")
int on_prepare_exec(void *context __attribute__((unused)))
{
	return send_memory_before_exec();
}

/* Before Linux 6.10 this function lacks the tracepoint above. */
SEC("fentry/begin_new_exec")
int on_begin_new_exec(void *context __attribute__((unused)))
{
	return send_memory_before_exec();
}

/* As no_programs, which a kernel keeps for programs that are all attached in the same way. */
DEFINE_MAP(no_kprobes, PROG_ARRAY, 1, __u32, __u32, 0);

/* arm64 has fentry only from Linux 6.4. */
SEC("kprobe/begin_new_exec")
int on_begin_new_exec_by_trap(struct pt_regs *regs)
{
	bpf_tail_call(regs, &no_kprobes, 0);
	return send_memory_before_exec();
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 pid = task_pid(task);

	shared.execs[pid % EXEC_SLOTS] =
		EXEC_MARK(pid, task->signal->sum_sched_runtime + task->se.sum_exec_runtime);
	leave_process(pid, true, 0);
	report_exec();
	return 0;
}

/* Copies out the JIT's counters and the title, if this exit ends a process that still has them. */
static __always_inline void send_last_memory(struct task_struct *task, int last_thread_live)
{
	struct process_entry *process;
	__u32 pid = task_pid(task);

	/* Another thread that also took itself for the last may have ended it already. */
	if (!is_known_ruby(pid) && *(volatile __u32 *)&shared.ended[pid % EXEC_SLOTS] != pid)
		look_for_vm();
	process = task->mm ? task_process(task) : NULL;
	if (!process || process->ending)
		return;
	if (!(task->signal->flags & SIGNAL_GROUP_EXIT) &&
	    task->signal->live.counter > last_thread_live)
		return;
	process->ending = 1;
	send_title(process->id);
	send_counters(process, RECORD_LAST_MEMORY);
}

/* Before Linux 6.16 the tracepoint below comes after the task has let go of its memory. */
SEC("fentry/do_exit")
int on_do_exit(void *context __attribute__((unused)))
{
	send_last_memory(bpf_get_current_task_btf(), 1);
	return 0;
}

SEC("kprobe/do_exit")
int on_do_exit_by_trap(struct pt_regs *regs)
{
	bpf_tail_call(regs, &no_kprobes, 0);
	send_last_memory(bpf_get_current_task_btf(), 1);
	return 0;
}

static __always_inline bool is_group_executing(struct signal_struct *signal)
{
	if (bpf_core_field_exists(signal->group_exec_task))
		return signal->group_exec_task;
	return BPF_CORE_READ((struct signal_struct___older *)signal, group_exit_task);
}

/* An exit or an exec of the whole process also ends its first thread while others remain. */
static __always_inline void report_first_thread(struct task_struct *task)
{
	struct process_entry *process;

	if (task->pid != task->tgid || (task->signal->flags & SIGNAL_GROUP_EXIT) ||
	    is_group_executing(task->signal))
		return;
	process = task_process(task);
	if (process)
		wake_user_space(RECORD_FIRST_THREAD_END, process->id);
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct signal_struct *signal = task->signal;
	__u32 pid = task_pid(task);

	send_last_memory(task, 0);
	if (signal->live.counter) {
		report_first_thread(task);
		return 0;
	}
	leave_process(pid, false,
		      signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code
							: task->exit_code);
	if (settings.family_only)
		bpf_map_delete_elem(&family, &pid);
	return 0;
}

/*
 * Run by user space on an address where it has mapped a file. Gives the inode that a uprobe binds
 * to, which stat does not show on overlayfs.
 */
SEC("raw_tp")
int identify_mapping(struct bpf_raw_tracepoint_args *context)
{
	struct mapped_area found = { 0 };

	if (find_mapping(context->args[0], &found))
		return -1;
	shared.inode = found.inode;
	return 0;
}
