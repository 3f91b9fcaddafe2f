/*
 * Counts the time that Ruby threads spend off the CPU, by the stack that they left it with. Where a
 * process cannot pay for a walk at each wait, one in N is walked, by chance, and stands for the
 * others: see timed_wait_ns. The long ones among those are for
 * user/trace/features/waits/long_waits.c to find.
 */
#include "waits.h"

#include "core/debts.h"
#include "core/run_queue.h"
#include "core/walking.h"
#include "frames/endpoints.h"
#include "moments.h"

#include "walker/waiting.h"

/* How many of a Ractor's threads one sample looks at. */
#define MAX_QUEUE_SEARCH 1024
/* At this debt beyond the credit, N is the number of the thread's recent waits at that place. */
#define THINNING_NS 8000000ULL
/* A process also earns this part of the wall time, or one that mostly waits could not pay. */
#define REST_PER_INCOME 2048
#define MOST_AHEAD_NS 200000000 /* that its samples may bring `rested_ns` */
#define MOST_THINNING 4096
#define IO_PLACES 8
#define SLEEP_PLACES 2
/* Less time than this between waking and running stays with the wait. */
#define LEAST_QUEUED_NS 200000
/* A place's `turns` from which its thread's request is no longer checked at each switch. */
#define MOST_CHECKED_TURNS 8192
#define LEAST_PREEMPTED_NS 12000000 /* that a sample takes */
#define TIMED_SWITCHES 64	    /* one in this many is timed */

/* By walk slot. It is too large for the stack under a sample. */
struct settling {
	struct wait_entry entry;
	struct moment_record moment;
};

DEFINE_MAP(settlings, ARRAY, MAX_WALK_SLOTS, __u32, struct settling, 0);

static __always_inline enum wait wait_kind(struct task_struct *task, bool preempted,
					   struct walk *walk)
{
	if (preempted || task->__state == TASK_RUNNING)
		return task_is_throttled(task) ? WAIT_THROTTLED : WAIT_CPU;
	if (!walk->thread)
		return WAIT_IO;
	return wait_of_sleeper(walk, arch_awaited_futex((void *)bpf_task_pt_regs(task)));
}

/* The thread may be queued for the GVL in its sleep. */
static __always_inline void prepare_for_queueing(struct walk *walk, struct wait_entry *entry)
{
	struct sleeper_key sleeper = { .thread = walk->thread, .process = walk->process };
	__u32 tid = walk->tid, *known = bpf_map_lookup_elem(&sleepers, &sleeper);

	entry->thread = walk->thread;
	if (!known || *known != tid)
		bpf_map_update_elem(&sleepers, &sleeper, &tid, BPF_ANY);
}

/* The VM's timer thread, and a native thread that is kept for reuse, are idle and not waiting. */
static __always_inline bool is_idle(struct walk *walk)
{
	return !walk->failed && (!walk->thread || has_ended(walk));
}

/* What is known of a wait before its walk. */
struct walked_wait {
	__u64 since_ns;
	__u32 others, long_ns, timed, is_in_request;
};

/* Its frame is large, and so is kept out from under the walk's. */
static __noinline int enter_wait(struct walk *walk, enum wait kind, const struct walked_wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 timed_ns = timed_wait_ns(wait->long_ns, wait__is_for_cpu(kind));
	struct wait_entry entry = { .key.kind = COUNT_WAIT_NS,
				    .since_ns = wait->since_ns,
				    .cpu_ns = task->se.sum_exec_runtime,
				    .run_delay_ns = task_run_delay_ns(task) + 1,
				    .others = wait->others,
				    .is_walked = true,
				    .is_in_request = wait->is_in_request,
				    .others_ns = wait->long_ns - timed_ns };
	__u32 tid;

	if (finish_walk(walk, &entry.key))
		return -1;
	entry.key.endpoint = walk->key.endpoint;
	entry.key.request = walk->key.request;
	entry.key.detail = kind;
	if (wait__is_blocked(kind) && queues_sleepers(&walk->vm.layout))
		prepare_for_queueing(walk, &entry);
	tid = walk->tid;
	/* The walk has made this wait longer than those that it stands for. */
	entry.others_from_ns = bpf_ktime_get_ns() + timed_ns;
	if (bpf_map_update_elem(&waiting, &tid, &entry, BPF_ANY))
		return -1;
	list_wait(&shared, tid);
	return wait->timed && add_count(&entry.key, (__u64)wait->timed * TIMED_STEP_NS);
}

static __always_inline int begin_wait(struct task_struct *task, bool preempted,
				      struct process_entry *process, __u32 slot,
				      struct walked_wait wait)
{
	struct walk *walk = begin_walk(slot, process);
	enum wait kind;

	if (!walk)
		return -1;
	if (is_idle(walk))
		return 0;
	kind = wait_kind(task, preempted, walk);
	walk->leaf_position = LEAF_STALE_IF_JIT;
	walk_stack(walk);
	add_endpoint(walk, &walk->key);
	follow_thread(walk);
	watch_walked_wait(walk->tid);
	return enter_wait(walk, kind, &wait);
}

/* The moment's weight goes with the first piece of a wait that has any length, and is then 0. */
static __noinline void count_wait(struct settling *settling, __u64 until)
{
	struct wait_entry *entry = &settling->entry;
	__u64 from = entry->since_ns, first = entry->others_from_ns,
	      last = first + entry->others_ns;
	__u64 amount = weighted_wait_ns(&shared.wait_window, from, until);

	if (!amount)
		return;
	entry->since_ns = until;
	first = first > from ? first : from;
	last = last < until ? last : until;
	amount += weighted_wait_ns(&shared.wait_window, first, last) * entry->others;
	if (add_count(&entry->key, amount))
		count_loss(LOSS_WAITS);
	settling->moment.key = entry->key;
	settling->moment.from_ns = from;
	settling->moment.until_ns = until;
	send_moment(&settling->moment);
	settling->moment.weight = 0;
}

/* How many waits one that ends now stands for. */
static __always_inline __u32 weight_of(const struct wait_entry *entry, __u64 now)
{
	bool is_surely_found =
		entry->is_in_request && now > entry->others_from_ns + SURELY_FOUND_NS;

	return (is_surely_found ? 1 : entry->is_walked * (entry->others + 1)) *
	       wait_weight_at(&shared.wait_window, now);
}

/*
 * Counts a wait up to `ago_ns`, of which the last `ready_ns` were in a run queue. The exchange
 * gives each nanosecond to one of two that try at once. It works on a copy, since an entry that
 * another CPU deletes is reused at once.
 */
__noinline int settle_wait(struct wait_entry *entry, __u32 tid, __u64 ago_ns, __u64 ready_ns,
			   __u32 has_ended)
{
	__u64 now = bpf_ktime_get_ns() - ago_ns, woken = now - ready_ns;
	struct settling *settling;
	struct wait_entry *copy;
	int slot;

	if (!entry)
		return 0;
	slot = claim_walk_slot();
	settling = bpf_map_lookup_elem(&settlings, &slot);
	if (!settling) {
		count_loss(LOSS_WAITS);
		return 0;
	}
	copy = &settling->entry;
	*copy = *entry;
	settling->moment.tid = tid;
	settling->moment.weight = has_ended * weight_of(copy, now);
	if (now > copy->since_ns &&
	    __sync_val_compare_and_swap(&entry->since_ns, copy->since_ns, now) == copy->since_ns) {
		count_wait(settling,
			   copy->queued_ns && copy->queued_ns < woken ? copy->queued_ns : woken);
		copy->key.detail = WAIT_GVL;
		count_wait(settling, woken);
		copy->key.detail = WAIT_CPU;
		count_wait(settling, now);
	}
	release_walk_slot(slot);
	return 0;
}

/* Returns whether the thread was in one. User space takes the mark of one that it has entered. */
static __always_inline bool end_unwalked_wait(__u32 tid, __u64 now)
{
	struct wait_slot *own = wait_slot_of(&shared, tid);
	__u64 unwalked = *(volatile __u64 *)&own->unwalked, length, most;

	if (UNWALKED_TID(unwalked) != tid ||
	    __sync_val_compare_and_swap(&own->unwalked, unwalked, 0) != unwalked)
		return false;
	length = UNWALKED_AGE_NS(unwalked, now);
	most = timed_wait_ns(own->long_ns, !own->place);
	own->places[own->place % WAIT_PLACES].timed +=
		weighted_wait_ns(&shared.wait_window, now - (length < most ? length : most), now) /
		TIMED_STEP_NS;
	return true;
}

/* How long a thread that has slept has been ready to run. It may have moved between run queues. */
static __always_inline __u64 ready_ns_of(struct task_struct *task, const struct wait_entry *entry)
{
	__u64 ready_ns = task_queued_ns(task);

	if (entry->run_delay_ns)
		ready_ns += task_run_delay_ns(task) + 1 - entry->run_delay_ns;
	return ready_ns < LEAST_QUEUED_NS || wait__is_for_cpu(entry->key.detail) ? 0 : ready_ns;
}

static __noinline void end_walked_wait(struct task_struct *task, __u64 now, bool has_run)
{
	__u32 tid = task_tid(task);
	struct wait_entry *ending = bpf_map_lookup_elem(&waiting, &tid);
	struct process_entry *process;
	__u64 ran_ns;

	if (!ending)
		return;
	ran_ns = task->se.sum_exec_runtime - (ending->cpu_ns ?: task->se.prev_sum_exec_runtime);
	settle_wait(ending, tid, has_run && ran_ns < now ? ran_ns : 0, ready_ns_of(task, ending),
		    true);
	bpf_map_delete_elem(&waiting, &tid);
	process = task_process(task);
	if (process)
		charge_debt(process, DEBT_WAITS, time_run(now, bpf_ktime_get_ns()));
}

/* Ends the running thread's wait, if it still has one, as of when it got the CPU. */
__noinline int end_missed_wait(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();

	end_unwalked_wait(task_tid(task), now);
	end_walked_wait(task, now, true);
	return 0;
}

/* Waits for the GVL are so many that rarer kinds must not share their places. */
static __always_inline __u64 place_of(struct task_struct *task, bool preempted)
{
	const struct pt_regs *user = (void *)bpf_task_pt_regs(task);
	__u32 hash = (__u32)mix(settings.seed, arch_sp(user));
	__u64 place = 0;

	if (preempted || task->__state == TASK_RUNNING)
		return 0;
	if (!arch_awaited_futex(user))
		place = 1 + hash % IO_PLACES;
	else if (arch_futex_has_timeout(user))
		place = 1 + IO_PLACES + hash % SLEEP_PLACES;
	else
		place = WAIT_PLACES - 1 - hash % (WAIT_PLACES - 1 - IO_PLACES - SLEEP_PLACES);
	WALK_BOUND(place);
	return place % WAIT_PLACES;
}

static __always_inline bool take_slot(struct wait_slot *own, struct task_struct *task,
				      __u32 process)
{
	__u32 tid = task_tid(task);

	if (own->owner != tid || own->process != process) {
		if (is_wait_slot_held(own, shared.generation))
			return false;
		shared.used_wait_slots[wait_slot_index(&shared, tid) % WAIT_SLOTS] = true;
		own->owner = tid;
		own->owner_execs = task->self_exec_id;
		own->process = process;
		for (int i = 0; i < WAIT_PLACES; i++)
			own->places[i].timed = own->places[i].thinning = 0;
	}
	own->owned_generation = shared.generation;
	return true;
}

/* The places at which a thread waits most often give way first. Gives 0 for no target. */
static __noinline __u32 choose_thinning(struct task_struct *task, struct wait_slot *own,
					struct wait_place *place)
{
	struct process_entry *process = task_process(task);
	__u64 debt, n;

	if (!process)
		return 0;
	if (own->generation != shared.generation) {
		own->generation = shared.generation;
		for (int i = 0; i < WAIT_PLACES; i++) {
			own->places[i].turns /= 2;
			own->places[i].thinning = 0;
		}
	}
	debt = debt_of(process, DEBT_WAITS);
	if (debt <= CREDIT_NS)
		return 1;
	debt = (debt - CREDIT_NS) * 256 / THINNING_NS;
	n = 1 + place->turns * debt * debt / 256 / 256;
	if (n == 1 || !take_slot(own, task, process->id))
		return 1;
	if (!process->thins_waits)
		wake_user_space(RECORD_THINNED_WAITS, process->id);
	process->thins_waits = true;
	return place->thinning = n < MOST_THINNING ? n : MOST_THINNING;
}

static __always_inline void walk_wait(struct task_struct *task, bool preempted,
				      struct process_entry *process, struct walked_wait wait)
{
	int slot = claim_walk_slot();

	if (slot < 0 || begin_wait(task, preempted, process, slot, wait))
		count_loss(LOSS_WAITS);
	if (slot >= 0)
		release_walk_slot(slot);
	if (wait.since_ns > process->rested_ns + settings.period_ns) {
		repay(process, DEBT_WAITS, (wait.since_ns - process->rested_ns) / REST_PER_INCOME);
		process->rested_ns = wait.since_ns;
	} else if (process->rested_ns > wait.since_ns + MOST_AHEAD_NS) {
		process->rested_ns = wait.since_ns + MOST_AHEAD_NS;
	}
	charge_debt(process, DEBT_WAITS, time_run(wait.since_ns, bpf_ktime_get_ns()));
}

static __always_inline __u32 long_ns_for(__u32 thinning)
{
	return long_wait_ns(shared.wait_reach_ns,
			    thinning * (1 + (__u32)shared.wait_window.unwatched));
}

/* Returns whether it has walked the wait, and so charged the process for its time. */
static __always_inline bool leave_cpu(struct task_struct *task, bool preempted, __u64 now,
				      __u32 chance)
{
	__u32 tid = task_tid(task), n = 0;
	struct wait_slot *own = wait_slot_of(&shared, tid);
	__u64 index = place_of(task, preempted);
	struct wait_place *place = &own->places[index];
	struct process_entry *process;
	struct walked_wait wait;
	bool is_in_request;

	place->turns += place->turns != (__u16)~0;
	is_in_request = watch_leaving(tid, now, place->turns < MOST_CHECKED_TURNS,
				      index && index <= IO_PLACES);
	if (own->owner == tid && own->generation == shared.generation &&
	    own->owner_execs == task->self_exec_id)
		n = place->thinning;
	n = n ?: choose_thinning(task, own, place);
	if ((__u64)chance * n >> 32) {
		own->place = index;
		own->long_ns = long_ns_for(n);
		own->is_in_request = is_in_request;
		own->unwalked = UNWALKED(tid, now);
		return false;
	}
	process = task_process(task);
	if (!n || !process || task_is_executing(task))
		return false;
	end_missed_wait();
	wait = (struct walked_wait){ bpf_ktime_get_ns(), n - 1, long_ns_for(n), 0, is_in_request };
	if (own->owner == tid && own->process == process->id) {
		wait.timed = place->timed;
		place->timed = place->thinning = 0;
	}
	walk_wait(task, preempted, process, wait);
	return true;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
	bool leaves = may_be_wanted(task_pid(from)), comes = may_be_wanted(task_pid(to));
	__u64 now, chance, spent_ns;
	bool is_charged;

	own_tally()->switches++;
	if (!leaves && !comes)
		return 0;
	now = bpf_ktime_get_ns();
	if (comes && !end_unwalked_wait(task_tid(to), now))
		end_walked_wait(to, now, false);
	if (comes)
		watch_coming(task_tid(to), now);
	chance = mix(settings.seed, now);
	is_charged = leaves && from->mm && !(from->flags & PF_EXITING) &&
		     leave_cpu(from, arguments[0] & 1, now, chance >> 32);
	if (chance % TIMED_SWITCHES)
		return 0;
	spent_ns = time_run(now, bpf_ktime_get_ns()) * TIMED_SWITCHES;
	__sync_fetch_and_add(&own_tally()->bpf_ns, spent_ns);
	own_tally()->overhead_ns += is_charged ? 0 : spent_ns;
	return 0;
}

/* One node of the ring is its head, which is no thread and so is no sleeper. */
static __always_inline long check_next_thread(__u32 step __attribute__((unused)),
					      struct walk **walking)
{
	struct walk *walk = *walking;
	struct sleeper_key sleeper = { .process = walk->process };
	struct wait_entry *entry;
	__u32 *tid;

	walk->cursor = peek_word(walk, walk->cursor);
	if (!walk->cursor || walk->cursor == walk->loop_start)
		return 1;
	sleeper.thread = walk->cursor - walk->vm.layout.thread_link;
	if (!is_in_ready_queue(walk, sleeper.thread))
		return 0;
	walk->gvl_waiters += peek_word(walk, sleeper.thread + walk->vm.layout.thread_vm) ==
			     peek_word(walk, walk->thread + walk->vm.layout.thread_vm);
	tid = bpf_map_lookup_elem(&sleepers, &sleeper);
	entry = tid ? bpf_map_lookup_elem(&waiting, tid) : NULL;
	if (entry && entry->thread == sleeper.thread && entry->key.process == walk->process &&
	    !entry->queued_ns)
		entry->queued_ns = bpf_ktime_get_ns();
	return 0;
}
DEFINE_LOOP(check_next_thread)

/* No event marks when a sleeper is queued, so the samples of the running thread look for that. */
__noinline int sample_waits(struct walk *walk)
{
	__u64 failed;

	end_missed_wait();
	if (!walk)
		return 0;
	walk->gvl_waiters = 0;
	if (!walk->thread || walk->vm.layout.thread_ready_link == LAYOUT_ABSENT)
		return 0;
	walk->cursor = walk->loop_start = walk->thread + walk->vm.layout.thread_link;
	failed = walk->failed;
	RUN_LOOP(MAX_QUEUE_SEARCH, check_next_thread, &walk);
	if (peek_word(walk, walk->thread + walk->vm.layout.thread_blocking_region) ||
	    is_in_ready_queue(walk, walk->thread))
		walk->gvl_waiters = 0;
	walk->failed = failed;
	return 0;
}

__noinline int count_preemptions(struct walk *walk)
{
	struct count_key key = { .kind = COUNT_WAIT_NS, .detail = WAIT_CPU };
	struct wait_slot *own;
	__u64 ns;

	if (!walk)
		return 0;
	own = wait_slot_of(&shared, walk->tid);
	ns = (__u64)own->places[0].timed * TIMED_STEP_NS;
	if (ns < LEAST_PREEMPTED_NS || own->owner != walk->tid || own->process != walk->process)
		return 0;
	own->places[0].timed = 0;
	key.stack = walk->key.stack;
	key.thread = walk->key.thread;
	key.endpoint = walk->key.endpoint;
	key.request = walk->key.request;
	key.process = walk->process;
	if (add_count(&key, ns))
		count_loss(LOSS_WAITS);
	return 0;
}

static long settle_each(void *map, __u32 *tid, struct wait_entry *entry, const bool *ends)
{
	settle_wait(entry, *tid, 0, 0, false);
	if (*ends)
		bpf_map_delete_elem(map, tid);
	else
		list_wait(&shared, *tid);
	return 0;
}

/* A thread is taken off the list before the look, since it may begin another wait at any moment. */
static __always_inline long settle_listed(__u32 index, const bool *ends)
{
	__u32 *listed = &shared.waiting_tids[index % WAIT_SLOTS], tid = *listed;
	struct wait_entry *entry;

	if (!tid)
		return 0;
	__sync_val_compare_and_swap(listed, tid, 0);
	entry = bpf_map_lookup_elem(&waiting, &tid);
	return entry ? settle_each(&waiting, &tid, entry, ends) : 0;
}
DEFINE_LOOP(settle_listed)

static __always_inline long end_slots_wait(__u32 index, const __u64 *now)
{
	__u64 unwalked = shared.wait_slots[index % WAIT_SLOTS].unwalked;

	if (unwalked)
		end_unwalked_wait(UNWALKED_TID(unwalked), *now);
	return 0;
}
DEFINE_LOOP(end_slots_wait)

/*
 * Run by user space before each drain, so that a long wait shows while it lasts. With an argument,
 * it also ends them all, for when on_switch is detached.
 */
SEC("raw_tp")
int settle_waits(struct bpf_raw_tracepoint_args *context)
{
	__u64 now = bpf_ktime_get_ns();
	bool ends = context->args[0];

	RUN_LOOP(WAIT_SLOTS, settle_listed, &ends);
	if (__sync_lock_test_and_set(&shared.has_unlisted_waits, 0))
		bpf_for_each_map_elem(&waiting, settle_each, &ends, 0);
	if (ends)
		RUN_LOOP(WAIT_SLOTS, end_slots_wait, &now);
	return 0;
}

SEC("raw_tp")
int is_running(struct bpf_raw_tracepoint_args *context)
{
	return task_tid(bpf_get_current_task_btf()) == context->args[0];
}
