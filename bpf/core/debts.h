/*
 * Keeps invalidations and waits within their parts of a process's budget. Each sample of the
 * process earns it some time for both. What they spend, the exit probes cannot: see
 * user/trace/features/exits/windows.c.
 */
#pragma once

#include "core/tasks.h"

/* How far either may get ahead of what it has earned. */
#define CREDIT_NS 3000000
/* Less for a fork, or short jobs could each spend it all. */
#define FORK_CREDIT_NS 1000000

static __always_inline __u64 debt_of(const struct process_entry *process, enum debt kind)
{
	__s64 owed = (__s64)(process->debts[kind].spent_ns - process->debts[kind].earned_ns);

	return owed > 0 ? owed : 0;
}

static __always_inline void charge_debt(struct process_entry *process, enum debt kind, __u64 cost)
{
	__sync_fetch_and_add(&process->debts[kind].spent_ns, cost);
}

static __always_inline void repay(struct process_entry *process, enum debt kind, __u64 income)
{
	__u64 owed = debt_of(process, kind);

	if (owed)
		__sync_fetch_and_add(&process->debts[kind].earned_ns,
				     owed < income ? owed : income);
}

static __always_inline void begin_debts_of_fork(struct process_entry *fork)
{
	for (int kind = 0; kind < DEBT_COUNT; kind++)
		fork->debts[kind] = (struct process_debt){ 0, FORK_CREDIT_NS - CREDIT_NS };
	fork->is_in_debt = fork->thins_waits = false;
}

/* Time that it earns by running, it does not earn by the clock too. */
static __always_inline void earn_by_sample(struct process_entry *process)
{
	process->rested_ns += settings.period_ns;
	repay(process, DEBT_WAITS, shared.waits_income_ns);
	repay(process, DEBT_INVALIDATIONS, settings.invalidations_income_ns);
	if (process->is_in_debt && !debt_of(process, DEBT_INVALIDATIONS))
		process->is_in_debt = false;
}

static __always_inline void charge_invalidation(struct process_entry *process, __u64 cost)
{
	if (!settings.invalidations_income_ns)
		return;
	charge_debt(process, DEBT_INVALIDATIONS, cost);
	if (process->is_in_debt || debt_of(process, DEBT_INVALIDATIONS) < CREDIT_NS)
		return;
	process->is_in_debt = true;
	wake_keeper(task_pid(bpf_get_current_task_btf()));
	if (wake_user_space(RECORD_DEBT, process->id))
		return;
	/* The tracer then takes every count to have a gap, and puts the probes back. */
	shared.dropped_ns = bpf_ktime_get_ns();
	process->is_in_debt = false;
}
