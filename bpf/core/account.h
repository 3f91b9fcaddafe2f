/* Charging a probe's hits to the overhead budget. user/trace/kernel/budget.c is the other side. */
#pragma once

#include "core/maps.h"
#include "core/run_queue.h"

/* Completes the cookie of a window's probe, where it came without account. False if it is late. */
static __always_inline bool add_account(union probe_cookie *cookie,
					const struct process_entry *process)
{
	__u64 *account;

	if (!settings.by_trace_events)
		return true;
	account = bpf_map_lookup_elem(&armed, &process->id);
	if (account)
		cookie->bits |= *account;
	return account;
}

/* NULL for a probe with no account, or one that is late in coming out and has lost its own. */
static __always_inline struct probe_account *account_of(union probe_cookie cookie)
{
	struct probe_account *account = &shared.accounts[cookie.account];

	if (!cookie.account || account->opening != cookie.opening)
		account = NULL;
	/* Or the compiler tests the cookie in its place later, which a verifier cannot follow. */
	barrier_var(account);
	return account;
}

/* The trap, and the time from `started_ns`, if that is not 0. */
static __always_inline __u64 cost_of_hit(union probe_cookie cookie, __u64 started_ns, __u64 now)
{
	return (started_ns ? time_spent(started_ns, now) : 0) + shared.trap_ns[cookie.stepped & 1];
}

/* By the wall clock, a storm of exits looks calm if its thread has to wait for a CPU. */
static __always_inline void note_queueing(struct probe_account *account, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 delay_ns = task_run_delay_ns(task), queued_ns = delay_ns - account->last_run_delay_ns;

	if (account->last_thread == (__u64)task->pid && queued_ns <= now - account->last_hit_ns)
		account->queued_ns += queued_ns;
	account->last_thread = task->pid;
	account->last_run_delay_ns = delay_ns;
}

static __always_inline void charge(struct probe_account *account, union probe_cookie cookie,
				   __u64 started_ns, bool is_side_exit)
{
	__u64 now = bpf_ktime_get_ns(), cost = cost_of_hit(cookie, started_ns, now), spent;

	spent = __sync_fetch_and_add(&account->spent_ns, cost) + cost;
	note_queueing(account, now);
	account->last_hit_ns = now;
	account->trapped_ns += shared.trap_ns[cookie.stepped & 1];
	if (account->passed_ns) {
		/* Only user space can stop the traps, but the walks can stop here. */
		if (now > account->passed_ns + OVERRUN_NS)
			account->counting = false;
		return;
	}
	account->tally =
		(struct checkpoint){ now - account->queued_ns, spent, account->tally.hits + 1,
				     account->tally.exits + is_side_exit };
	if (spent - account->newer.spent_ns >= account->step_ns) {
		account->older = account->newer;
		account->newer = account->tally;
	}
	if (spent >= account->limit_ns) {
		account->passed_ns = now;
		wake_user_space(RECORD_BUDGET_SPENT, 0);
		wake_keeper(0);
	}
}
