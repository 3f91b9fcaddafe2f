/* The stack walker compiled for the kernel, and the counting of what it finds. */
#include "core/walking.h"

#include "walker/stack.h"

#define SLOT_TRIES 8

/*
 * Scratch space cannot be per CPU: a sample can interrupt a uprobe program, and uprobe programs can
 * preempt each other.
 */
__noinline int claim_walk_slot(void)
{
	__u32 first = bpf_get_smp_processor_id() * SLOTS_PER_CPU;

	for (__u32 i = 0; i < SLOT_TRIES; i++) {
		__u32 slot = (first + i) % settings.walk_slots;
		__u64 *claim = &shared.claims[slot & (MAX_WALK_SLOTS - 1)].ticket;
		__u64 ticket = *(volatile __u64 *)claim & ~1ULL;

		if (__sync_val_compare_and_swap(claim, ticket, ticket + 1) == ticket)
			return (int)slot;
	}
	return -1;
}

__noinline int prepare_walk(struct walk *walk, struct process_entry *process, __u32 slot)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct binary_entry *binary =
		process ? bpf_map_lookup_elem(&binaries, &(__u32){ process->binary }) : NULL;

	if (!walk || !process || !binary)
		return -1;
	bpf_probe_read_kernel(&walk->vm, sizeof(walk->vm), &binary->vm);
	walk->bias = process->bias;
	walk->seed = settings.seed;
	walk->era = shared.era;
	walk->cache_seed = mix(mix(walk->seed, walk->era), process->id);
	walk->thread_pointer = arch_thread_pointer(task);
	walk->unique = shared.claims[slot % MAX_WALK_SLOTS].ticket * MAX_WALK_SLOTS + slot;
	walk->process = process->id;
	walk->address_space = process->address_space;
	walk->tid = task_tid(task);
	walk->unsent = walk->missed = 0;
	__builtin_memset(walk->line_ends, 0, sizeof(walk->line_ends));
	if (!process->jit)
		process->jit = read_jit(&walk->vm, walk->bias);
	walk->jit = process->jit;
	walk_read_gc(walk);
	walk_find_context(walk);
	return 0;
}

__noinline __u64 walk_epoch_of(struct walk *walk, __u64 object)
{
	return walk ? epoch_of(walk, object, 0) : 0;
}

/* One damaged frame fails every walk, so only the first few logs of each error are sent. */
static __always_inline void send_log(struct walk *walk, __u64 stack)
{
	struct walk_log *log = platform_log(walk);
	__u64 error, count;

	if (!log || log->stage == WALK_STAGE_NONE)
		return;
	error = log->error;
	count = log->count;
	WALK_BOUND(error);
	WALK_BOUND(count);
	if (error >= WALK_ERROR_COUNT ||
	    __sync_fetch_and_add(&shared.failed_walks[error], 1) >= WALK_LOGS_PER_ERROR ||
	    count > MAX_LOGGED_READS)
		return;
	log->type = RECORD_WALK_LOG;
	log->process = walk->process;
	log->stack = stack;
	log->thread_pointer = walk->thread_pointer;
	log->leaf_position = walk->leaf_position;
	platform_send(walk, log,
		      __builtin_offsetof(struct walk_log, reads) + count * sizeof(*log->reads));
}

__noinline int finish_walk(struct walk *walk, struct count_key *key)
{
	if (!walk || !key)
		return -1;
	key->process = walk->process;
	key->stack = walk_send_stack(walk);
	send_log(walk, key->stack);
	key->thread = walk_send_thread(walk);
	return walk->unsent ? -1 : 0;
}

static __always_inline int add_to_map(void *map, struct count_key *key, __u64 amount)
{
	__u64 *count = bpf_map_lookup_elem(map, key);

	if (!count) {
		if (bpf_map_update_elem(map, key, &amount, BPF_NOEXIST) == 0)
			return 0;
		count = bpf_map_lookup_elem(map, key);
		if (!count)
			return -1;
	}
	__sync_fetch_and_add(count, amount);
	return 0;
}

static __always_inline int add_to_more(void *map, int parity, struct count_key *key, __u64 amount)
{
	int status = add_to_map(map, key, amount);

	shared.has_more_counts[parity] = true;
	return status;
}

__noinline int add_count(struct count_key *key, __u64 amount)
{
	struct count_key copy;

	if (!key)
		return -1;
	copy = *key;
	if (*(volatile __u32 *)&shared.generation & 1)
		return add_to_map(&counts_odd, &copy, amount) &&
		       add_to_more(&more_counts_odd, 1, &copy, amount);
	return add_to_map(&counts_even, &copy, amount) &&
	       add_to_more(&more_counts_even, 0, &copy, amount);
}
