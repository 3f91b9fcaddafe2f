/*
 * Counts invalidations of JIT code by the Ruby stack that caused them. Each probe is on the way to
 * one kind: user/ruby/jit/invalidation_sites.c finds the places. A few more tell that a JIT comes
 * on, or that its counters are reset.
 */
#include "core/account.h"
#include "core/debts.h"
#include "frames/endpoints.h"
#include "frames/jit_calls.h"

static __always_inline int count_invalidation(union probe_cookie cookie,
					      struct process_entry *process, __u32 slot)
{
	struct walk *walk = begin_walk(slot, process);
	struct count_key key = { .kind = COUNT_INVALIDATIONS, .detail = cookie.detail };

	if (!walk)
		return -1;
	/* The VM tells both JITs of a TracePoint, whether they are on or not. */
	if (walk->jit != (cookie.role == PROBE_YJIT_INVALIDATION ? RUNS_YJIT : RUNS_ZJIT))
		return 0;
	walk->leaf_position = LEAF_PAST_INSTRUCTION;
	walk_stack(walk);
	return finish_walk(walk, &key) ?: add_endpoint(walk, &key) ?: add_count(&key, 1);
}

SEC("uprobe")
int on_jit_event(struct pt_regs *regs)
{
	union probe_cookie cookie;
	struct process_entry *process;
	__u64 started_ns = 0;
	int slot;

	keep_ordinary_stack(regs);
	cookie = take_hit(regs);
	process = probed_process(cookie, PROGRAM_JIT_EVENT, arch_ip(regs));
	if (!process)
		return 0;
	if (cookie.role == PROBE_JIT_ON) {
		if (!cookie.detail || (__u8)arch_first_argument(regs))
			wake_user_space(RECORD_JIT_ON, process->id);
		return 0;
	}
	/* Only the keeper can stop the traps, but the walks can stop here. */
	if (cookie.role == PROBE_STATS_RESET) {
		if (!is_in_debt(process, PROGRAM_JIT_EVENT))
			send_signal(RECORD_STATS_RESET, process->id, BPF_RB_NO_WAKEUP);
	} else if (!is_in_debt(process, PROGRAM_JIT_EVENT) &&
		   invalidation_kind_of(regs, cookie, process) != INVALIDATION_CODE_GC) {
		started_ns = bpf_ktime_get_ns();
		slot = claim_walk_slot();
		if (slot < 0 || count_invalidation(cookie, process, slot))
			count_loss(LOSS_INVALIDATIONS);
		if (slot >= 0)
			release_walk_slot(slot);
	}
	if (settings.invalidations_income_ns)
		charge_probe(process, DEBT_INVALIDATIONS, PROGRAM_JIT_EVENT, RECORD_DEBT,
			     cost_of_hit(cookie, started_ns, started_ns ? bpf_ktime_get_ns() : 0));
	return 0;
}
