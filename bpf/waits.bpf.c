/* Counts the time that Ruby threads spend off the CPU, by the stack that they left it with. */
#include "walking.h"

/*
 * A thread that blocks in Ruby's own ways registers a function that can wake it. One that sleeps on
 * a futex without any is waiting for the GVL, as is one in the scheduler's ready queue.
 */
static __always_inline enum wait wait_kind(struct task_struct *task, bool preempted,
					   struct walk *walk)
{
	const struct pt_regs *user = (void *)bpf_task_pt_regs(task);

	if (preempted || task->__state == TASK_RUNNING)
		return WAIT_CPU;
	if (walk->thread && user->orig_ax == SYSCALL_FUTEX &&
	    !peek(walk->thread + walk->vm.layout.thread_unblock))
		return WAIT_GVL;
	return WAIT_BLOCKED;
}

static __always_inline int begin_wait(struct task_struct *task, bool preempted,
				      struct process_entry *process, __u32 slot)
{
	struct wait_entry entry = { .key.kind = COUNT_WAIT_NS };
	struct walk *walk = begin_walk(slot, process);
	enum wait kind;
	__u32 tid;

	if (!walk)
		return -1;
	/* The VM's own timer thread is idle, not waiting for anything that the program does. */
	if (!walk->thread && !walk->failed)
		return 0;
	kind = wait_kind(task, preempted, walk);
	walk->leaf_position = LEAF_STALE_IF_JIT;
	walk_stack(walk);
	walk_push(walk, MARKER_OFF_CPU);
	if (kind != WAIT_BLOCKED)
		walk_push(walk, kind == WAIT_GVL ? MARKER_GVL_WAIT : MARKER_CPU_WAIT);
	if (finish_walk(walk, &entry.key))
		return -1;
	entry.key.detail = kind;
	entry.since_ns = bpf_ktime_get_ns();
	tid = walk->tid;
	return (int)bpf_map_update_elem(&waiting, &tid, &entry, BPF_ANY);
}

/* Counts a wait up to now. The exchange gives each nanosecond to one of two that try at once. */
__noinline int settle_wait(struct wait_entry *entry)
{
	__u64 now = bpf_ktime_get_ns(), since;
	int slot;

	if (!entry)
		return 0;
	slot = claim_walk_slot();
	if (slot < 0) {
		count_loss(LOSS_WAITS);
		return 0;
	}
	since = __sync_lock_test_and_set(&entry->since_ns, now);
	if (now > since && add_count(&entry->key, now - since))
		count_loss(LOSS_WAITS);
	release_walk_slot(slot);
	return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	struct process_entry *process = task_process(from);
	__u32 tid = task_tid(to);
	struct wait_entry *ending = bpf_map_lookup_elem(&waiting, &tid);
	int slot;

	if (ending) {
		settle_wait(ending);
		bpf_map_delete_elem(&waiting, &tid);
	}
	if (!process || !from->mm || task_is_executing(from))
		return 0;
	slot = claim_walk_slot();
	if (slot < 0 || begin_wait(from, arguments[0] & 1, process, slot))
		count_loss(LOSS_WAITS);
	if (slot >= 0)
		release_walk_slot(slot);
	return 0;
}

static long settle_each(void *map __attribute__((unused)), void *tid __attribute__((unused)),
			struct wait_entry *entry, void *nothing __attribute__((unused)))
{
	settle_wait(entry);
	return 0;
}

/* Run by user space before each drain, so that a long wait shows while it lasts. */
SEC("raw_tp")
int settle_waits(void *context __attribute__((unused)))
{
	bpf_for_each_map_elem(&waiting, settle_each, NULL, 0);
	return 0;
}
