/*
 * Counts invalidations of JIT code by the Ruby stack that caused them. Each probe is on the way to
 * one kind: user/ruby/invalidation_sites.c finds the places.
 */
#include "account.h"
#include "walking.h"

static __always_inline int count_invalidation(union probe_cookie cookie,
					      struct process_entry *process, __u32 slot)
{
	struct walk *walk = begin_walk(slot, process);
	struct count_key key = { .kind = COUNT_INVALIDATIONS, .detail = cookie.detail };

	if (!walk)
		return -1;
	/* The VM tells both JITs of a TracePoint, whether they are on or not. */
	if (cookie.role == PROBE_YJIT_INVALIDATION ? !runs_yjit(&walk->vm, walk->bias)
						   : !runs_zjit(&walk->vm, walk->bias))
		return 0;
	walk->leaf_position = LEAF_PAST_INSTRUCTION;
	walk_stack(walk);
	return finish_walk(walk, &key) ?: add_count(&key, 1);
}

SEC("uprobe")
int on_invalidation(struct pt_regs *regs)
{
	union probe_cookie cookie;
	struct process_entry *process;
	__u64 started_ns;
	int slot;

	keep_ordinary_stack(regs, &no_programs);
	cookie = take_hit(regs);
	process = task_process(bpf_get_current_task_btf());
	if (!process || process->binary != cookie.binary)
		return 0;
	started_ns = bpf_ktime_get_ns();
	slot = claim_walk_slot();
	if (slot < 0 || count_invalidation(cookie, process, slot))
		count_loss(LOSS_INVALIDATIONS);
	if (slot >= 0)
		release_walk_slot(slot);
	charge_overhead(cookie, started_ns);
	return 0;
}
