/*
 * Keeps the `processes` map: a new VM of a known binary enters it, a fork inherits its parent's
 * entry, and an exec or exit leaves it. User space enters the Rubies that it finds.
 */
#include "cpu_clock.h"
#include "debts.h"
#include "walking.h"

#define EEXIST 17

__noinline __u32 pid_in_own_namespace(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level <= deepest && level < MAX_PID_NS_LEVEL; level++) {
		struct upid *number = pid_at_level(pid, level);

		if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __u32 innermost_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *number = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(number, nr);
}

/* Sends the current task's title as that of `process`, which may end before user space looks. */
__noinline int send_title(__u32 process)
{
	struct mm_struct *memory = bpf_get_current_task_btf()->mm;
	__u64 start = memory->arg_start, length = memory->env_end - start;
	struct title_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

	if (!record)
		return 0;
	if (length > MAX_TITLE_BYTES)
		length = MAX_TITLE_BYTES;
	record->type = RECORD_TITLE;
	record->process = process;
	record->argument_bytes = memory->arg_end - start;
	record->length = length;
	if (bpf_probe_read_user(record->bytes, length, (void *)start))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

__noinline int send_range(struct last_range *range, __u64 bias, __u32 process, __u32 use,
			  __u32 type)
{
	struct last_memory_record *record;
	__u64 size;

	if (!range || (range->use != LAST_RANGE_ALWAYS && range->use != use))
		return 0;
	size = range->size;
	if (size == 0 || size > MAX_LAST_RANGE_BYTES)
		return 0;
	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record)
		return 0;
	record->type = type;
	record->process = process;
	record->address = range->indirect ? peek(bias + range->address) : bias + range->address;
	record->address += range->offset;
	record->size = size;
	if (bpf_probe_read_user(record->bytes, size, (void *)record->address))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Copies the JIT's counters out of the current task, as those of `process`. */
static __always_inline void send_counters(const struct process_entry *process,
					  enum record_type type)
{
	struct binary_entry *binary = bpf_map_lookup_elem(&binaries, &process->binary);
	enum last_range_use use = LAST_RANGE_ALWAYS;

	if (!binary)
		return;
	if (runs_yjit(&binary->vm, process->bias))
		use = LAST_RANGE_WITH_YJIT;
	else if (runs_zjit(&binary->vm, process->bias))
		use = LAST_RANGE_WITH_ZJIT;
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

/* Enters `task` under a new id, and wakes user space to look at it while it is alive. */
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
	send_title(entry->id);
	if (is_fork)
		send_inherited(entry);
	else
		record->exec = shared.execs[pid % EXEC_SLOTS];
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void leave_process(__u32 pid, __u32 executed, __u32 wait_status)
{
	struct process_entry *entry = bpf_map_lookup_elem(&processes, &pid);
	struct process_end_record record = { .type = RECORD_PROCESS_END,
					     .executed = executed,
					     .wait_status = wait_status };

	if (is_known_ruby(pid))
		__sync_fetch_and_and(ENTERED_WORD(&shared, pid), ~ENTERED_BIT(pid));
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

__noinline int enter_new_vm(__u32 binary, __u64 bias)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_entry entry = { .binary = binary, .bias = bias };
	const struct binary_entry *known = bpf_map_lookup_elem(&binaries, &entry.binary);
	__u32 pid = task_pid(task);

	if (!known || !peek(bias + known->vm.vm_pointer) ||
	    __sync_fetch_and_or(ENTERED_WORD(&shared, pid), ENTERED_BIT(pid)) & ENTERED_BIT(pid))
		return 0;
	if (!may_be_target(pid))
		wake_user_space(RECORD_BYSTANDER, binary);
	else
		enter_process(task, &entry, false,
			      runs_yjit(&known->vm, bias) || runs_zjit(&known->vm, bias));
	return 0;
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

	if (!is_known_ruby(task_pid(task)))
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

/* An exit or an exec of the whole process also ends its first thread while others remain. */
static __always_inline void report_first_thread(struct task_struct *task)
{
	struct process_entry *process;

	if (task->pid != task->tgid || (task->signal->flags & SIGNAL_GROUP_EXIT) ||
	    task->signal->group_exec_task)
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

static long note_inode(struct task_struct *task __attribute__((unused)),
		       struct vm_area_struct *area, void *nothing __attribute__((unused)))
{
	shared.inode = (__u64)BPF_CORE_READ(area, vm_file, f_inode);
	return 0;
}

/*
 * Run by user space on an address where it has mapped a file. Gives the inode that a uprobe binds
 * to, which stat does not show on overlayfs.
 */
SEC("raw_tp")
int identify_mapping(struct bpf_raw_tracepoint_args *context)
{
	shared.inode = 0;
	return (int)bpf_find_vma(bpf_get_current_task_btf(), context->args[0], note_inode, NULL, 0);
}
