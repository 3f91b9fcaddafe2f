/* Charging a probe's hits to the overhead budget. user/trace/budget.c is the other side. */
#pragma once

#include "maps.h"

#define LONGEST_WALK_NS 1000000

/* Completes the cookie of a probe that is in this process alone, where it came without account. */
static __always_inline union probe_cookie with_account(union probe_cookie cookie,
						       const struct process_entry *process)
{
	__u64 *account;

	if (!settings.by_trace_events)
		return cookie;
	account = process ? bpf_map_lookup_elem(&armed, &process->id) : NULL;
	if (account)
		cookie.bits |= *account;
	else
		cookie.binary = MAX_BINARIES;
	return cookie;
}

/* NULL for a probe with no account, or one that is late in coming out and has lost its own. */
static __always_inline struct probe_account *account_of(union probe_cookie cookie)
{
	struct probe_account *account = &shared.accounts[cookie.account];

	return cookie.account && account->opening == cookie.opening ? account : NULL;
}

/* The trap, and the time from `started_ns`, if that is not 0. */
static __always_inline __u64 cost_of_hit(union probe_cookie cookie, __u64 started_ns, __u64 now)
{
	__u64 cost = started_ns ? now - started_ns : 0;

	/* No walk takes this long, unless it was preempted, which cost the process no CPU time. */
	if (cost > LONGEST_WALK_NS)
		cost = LONGEST_WALK_NS;
	return cost + shared.trap_ns[cookie.stepped & 1];
}

/* For a probe that never comes out: what it costs is less for the exit probes to spend. */
static __always_inline void charge_overhead(union probe_cookie cookie, __u64 started_ns)
{
	__sync_fetch_and_add(&own_tally()->overhead_ns,
			     cost_of_hit(cookie, started_ns, bpf_ktime_get_ns()));
}

static __always_inline void charge(struct probe_account *account, union probe_cookie cookie,
				   __u64 started_ns, bool is_side_exit)
{
	__u64 now = bpf_ktime_get_ns(), cost = cost_of_hit(cookie, started_ns, now), spent;

	spent = __sync_fetch_and_add(&account->spent_ns, cost) + cost;
	account->last_hit_ns = now;
	account->trapped_ns += shared.trap_ns[cookie.stepped & 1];
	if (account->passed_ns) {
		/* Only user space can stop the traps, but the walks can stop here. */
		if (now > account->passed_ns + OVERRUN_NS)
			account->counting = false;
		return;
	}
	account->tally = (struct checkpoint){ now, spent, account->tally.hits + 1,
					      account->tally.exits + is_side_exit };
	if (spent - account->newer.spent_ns >= account->step_ns) {
		account->older = account->newer;
		account->newer = account->tally;
	}
	if (spent >= account->limit_ns) {
		account->passed_ns = now;
		wake_user_space(RECORD_BUDGET_SPENT, 0);
		bpf_ringbuf_output(&alarms, &now, sizeof(now), BPF_RB_FORCE_WAKEUP);
	}
}
