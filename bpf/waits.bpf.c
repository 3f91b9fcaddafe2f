/*
 * Counts the time that Ruby threads spend off the CPU, by the stack that they left it with. Where a
 * process cannot pay for a walk at each wait, one in N is walked, by chance, and the start of it
 * counts N times. The rest of the others is for user/trace/long_waits.c to find.
 */
#include "debts.h"
#include "walking.h"

#include "platform.h"
#include "walker/waiting.h"

/* How many of a Ractor's threads one sample looks at. */
#define MAX_QUEUE_SEARCH 1024
/* At this debt beyond the credit, N is the number of the thread's recent waits at that place. */
#define THINNING_NS 8000000ULL
/* A process also earns this part of the time by the clock, or one that mostly waits could not pay.
 */
#define REST_PER_INCOME 2048
#define TIMED_SWITCHES 61 /* one in this many is timed */

__u64 walk_send_stack(struct walk *walk);

static __always_inline enum wait wait_kind(struct task_struct *task, bool preempted,
					   struct walk *walk)
{
	if (preempted || task->__state == TASK_RUNNING)
		return WAIT_CPU;
	if (!walk->thread)
		return WAIT_BLOCKED;
	return wait_of_sleeper(walk, arch_awaited_futex((void *)bpf_task_pt_regs(task)));
}

/* The stack that the wait goes on under, should the thread be queued for the GVL in its sleep. */
static __always_inline void prepare_for_queueing(struct walk *walk, struct wait_entry *entry)
{
	struct sleeper_key sleeper = { .thread = walk->thread, .process = walk->process };
	__u32 tid = walk->tid, *known = bpf_map_lookup_elem(&sleepers, &sleeper);

	walk_push(walk, MARKER_GVL_WAIT);
	entry->queued_stack = walk_send_stack(walk);
	if (!walk->unsent)
		entry->thread = walk->thread;
	if (!known || *known != tid)
		bpf_map_update_elem(&sleepers, &sleeper, &tid, BPF_ANY);
}

/* The VM's timer thread, and a native thread that is kept for reuse, are idle and not waiting. */
static __always_inline bool is_idle(struct walk *walk)
{
	return !walk->failed && (!walk->thread || has_ended(walk));
}

static __always_inline int begin_wait(struct task_struct *task, bool preempted,
				      struct process_entry *process, __u32 slot, __u64 now,
				      __u64 others)
{
	struct wait_entry entry = { .key.kind = COUNT_WAIT_NS,
				    .since_ns = now,
				    .others = others,
				    .others_until_ns = now + THINNED_WAIT_NS };
	struct walk *walk = begin_walk(slot, process);
	enum wait kind;
	__u32 tid;

	if (!walk)
		return -1;
	if (is_idle(walk))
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
	if (kind == WAIT_BLOCKED && queues_sleepers(&walk->vm.layout))
		prepare_for_queueing(walk, &entry);
	tid = walk->tid;
	return (int)bpf_map_update_elem(&waiting, &tid, &entry, BPF_ANY);
}

static __always_inline void count_wait(struct wait_entry *entry, __u64 from, __u64 until)
{
	__u64 shared_until = until < entry->others_until_ns ? until : entry->others_until_ns;
	__u64 of_others = shared_until > from ? (shared_until - from) * entry->others : 0;

	if (until > from && add_count(&entry->key, until - from + of_others))
		count_loss(LOSS_WAITS);
}

/*
 * Counts a wait up to now. The exchange gives each nanosecond to one of two that try at once. It
 * works on a copy, since an entry that another CPU deletes is reused at once.
 */
__noinline int settle_wait(struct wait_entry *entry)
{
	__u64 now = bpf_ktime_get_ns(), since, queued;
	struct wait_entry copy;
	int slot;

	if (!entry)
		return 0;
	slot = claim_walk_slot();
	if (slot < 0) {
		count_loss(LOSS_WAITS);
		return 0;
	}
	copy = *entry;
	since = copy.since_ns;
	if (now > since && __sync_val_compare_and_swap(&entry->since_ns, since, now) == since) {
		queued = !copy.queued_ns || copy.queued_ns > now ? now : copy.queued_ns;
		count_wait(&copy, since, queued);
		copy.key.stack = copy.queued_stack;
		copy.key.detail = WAIT_GVL;
		count_wait(&copy, queued > since ? queued : since, now);
	}
	release_walk_slot(slot);
	return 0;
}

static __always_inline void end_wait(struct task_struct *task)
{
	__u32 tid = task_tid(task);
	struct wait_slot *own = &shared.wait_slots[tid % WAIT_SLOTS];
	__u64 unwalked = *(volatile __u64 *)&own->unwalked;
	struct process_entry *process;
	struct wait_entry *ending;
	__u64 started_ns;

	/* User space takes the mark away once it has made an entry for that wait. */
	if (UNWALKED_TID(unwalked) == tid &&
	    __sync_val_compare_and_swap(&own->unwalked, unwalked, 0) == unwalked)
		return;
	ending = bpf_map_lookup_elem(&waiting, &tid);
	if (!ending)
		return;
	started_ns = bpf_ktime_get_ns();
	settle_wait(ending);
	bpf_map_delete_elem(&waiting, &tid);
	process = task_process(task);
	if (process)
		charge_debt(process, DEBT_WAITS, bpf_ktime_get_ns() - started_ns);
}

/* The N for this wait. The places at which a thread waits most often give way first. */
static __always_inline __u64 thinning_of(struct process_entry *process, struct wait_slot *own,
					 struct task_struct *task, bool preempted)
{
	__u64 sp = preempted ? 0 : ((struct pt_regs *)bpf_task_pt_regs(task))->sp;
	__u64 debt = debt_of(process, DEBT_WAITS), site = mix(settings.seed, sp) % WAIT_SITES,
	      turns;

	if (own->generation != (__u16)shared.generation) {
		own->generation = shared.generation;
		for (int i = 0; i < WAIT_SITES; i++)
			own->turns[i] /= 2;
	}
	WALK_BOUND(site);
	if (site >= WAIT_SITES)
		return 1;
	turns = own->turns[site] += own->turns[site] != (__u16)~0;
	if (debt <= CREDIT_NS)
		return 1;
	debt = (debt - CREDIT_NS) * 256 / THINNING_NS;
	return 1 + turns * debt * debt / 256 / 256;
}

static __always_inline bool leave_unwalked(struct process_entry *process, struct wait_slot *own,
					   __u64 unwalked, bool preempted)
{
	if (__sync_val_compare_and_swap(&own->unwalked, 0, unwalked))
		return false;
	own->process = process->id;
	own->was_preempted = preempted;
	if (!process->thins_waits) {
		process->thins_waits = true;
		wake_user_space(RECORD_THINNED_WAITS, process->id);
	}
	return true;
}

static __always_inline void leave_cpu(struct task_struct *task, bool preempted,
				      struct process_entry *process)
{
	__u32 tid = task_tid(task);
	struct wait_slot *own = &shared.wait_slots[tid % WAIT_SLOTS];
	/* A slot that another thread has cannot hold this wait. */
	__u64 n = own->unwalked ? 1 : thinning_of(process, own, task, preempted);
	__u64 now = bpf_ktime_get_ns();
	int slot;

	if (n > 1 && bpf_get_prandom_u32() % (__u32)n) {
		if (leave_unwalked(process, own, UNWALKED(tid, now), preempted))
			return;
		n = 1;
	}
	if (task_is_executing(task))
		return;
	slot = claim_walk_slot();
	if (slot < 0 || begin_wait(task, preempted, process, slot, now, n - 1))
		count_loss(LOSS_WAITS);
	if (slot >= 0)
		release_walk_slot(slot);
	repay(process, DEBT_WAITS, (now - process->rested_ns) / REST_PER_INCOME);
	process->rested_ns = now;
	charge_debt(process, DEBT_WAITS, bpf_ktime_get_ns() - now);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	struct cpu_tally *tally = own_tally();
	__u64 started_ns = ++tally->switches % TIMED_SWITCHES ? 0 : bpf_ktime_get_ns();
	struct process_entry *process = task_process(from);

	if (is_known_ruby(task_pid(to)))
		end_wait(to);
	if (process && from->mm && !(from->flags & PF_EXITING))
		leave_cpu(from, arguments[0] & 1, process);
	if (started_ns)
		__sync_fetch_and_add(&tally->bpf_ns,
				     (bpf_ktime_get_ns() - started_ns) * TIMED_SWITCHES);
	return 0;
}

/* One node of the ring is its head, which is no thread and so is no sleeper. */
static long check_next_thread(__u32 step __attribute__((unused)), struct walk **walking)
{
	struct walk *walk = *walking;
	struct sleeper_key sleeper = { .process = walk->process };
	struct wait_entry *entry;
	__u32 *tid;

	walk->cursor = peek(walk->cursor);
	if (!walk->cursor || walk->cursor == walk->loop_start)
		return 1;
	sleeper.thread = walk->cursor - walk->vm.layout.thread_link;
	if (!is_in_ready_queue(walk, sleeper.thread))
		return 0;
	tid = bpf_map_lookup_elem(&sleepers, &sleeper);
	entry = tid ? bpf_map_lookup_elem(&waiting, tid) : NULL;
	if (entry && entry->thread == sleeper.thread && entry->key.process == walk->process &&
	    !entry->queued_ns)
		entry->queued_ns = bpf_ktime_get_ns();
	return 0;
}

/* No event marks that moment, so the samples of the thread that has the GVL look for it. */
__noinline int notice_queued_sleepers(struct walk *walk)
{
	__u64 failed;

	if (!walk || !walk->thread || !queues_sleepers(&walk->vm.layout))
		return 0;
	walk->cursor = walk->loop_start = walk->thread + walk->vm.layout.thread_link;
	failed = walk->failed;
	bpf_loop(MAX_QUEUE_SEARCH, check_next_thread, &walk, 0);
	walk->failed = failed;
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
