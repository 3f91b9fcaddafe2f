/*
 * Keeps invalidations, waits and allocations within their parts of a process's budget. Each sample
 * of the process earns it some time for each. What they spend, the exit probes cannot: see
 * user/trace/features/exits/windows.c.
 */
#pragma once

#include "core/tasks.h"

/* How far each may get ahead of what it has earned. */
#define CREDIT_NS 3000000
/* Less for a fork, or short jobs could each spend it all. */
#define FORK_CREDIT_NS 1000000

static __always_inline __u64 debt_of(const struct process_entry *process, enum debt kind)
{
	__s32 owed = (__s32)(process->debts[kind].spent - process->debts[kind].earned);

	return owed > 0 ? (__u64)owed * DEBT_UNIT_NS : 0;
}

static __always_inline void charge_debt(struct process_entry *process, enum debt kind, __u64 cost)
{
	__sync_fetch_and_add(&process->debts[kind].spent, cost / DEBT_UNIT_NS);
}

static __always_inline void repay(struct process_entry *process, enum debt kind, __u64 income)
{
	__u64 owed = debt_of(process, kind);

	if (owed)
		__sync_fetch_and_add(&process->debts[kind].earned,
				     (owed < income ? owed : income) / DEBT_UNIT_NS);
}

static __always_inline void begin_debts_of_fork(struct process_entry *fork)
{
	for (int kind = 0; kind < DEBT_COUNT; kind++)
		fork->debts[kind] =
			(struct process_debt){ 0, (FORK_CREDIT_NS - CREDIT_NS) / DEBT_UNIT_NS };
	fork->in_debt = fork->thins_waits = 0;
}

static __always_inline bool is_in_debt(const struct process_entry *process,
				       enum probe_program program)
{
	return process->in_debt >> program & 1;
}

static __always_inline void clear_if_paid(struct process_entry *process, enum debt kind,
					  enum probe_program program, __u64 down_to_ns)
{
	if (is_in_debt(process, program) && debt_of(process, kind) <= down_to_ns)
		process->in_debt &= ~(1U << program);
}

/* Time that it earns by running, it does not earn by the clock too. */
static __always_inline void earn_by_sample(struct process_entry *process)
{
	process->rested_ns += settings.period_ns;
	repay(process, DEBT_WAITS, shared.waits_income_ns);
	repay(process, DEBT_INVALIDATIONS, settings.invalidations_income_ns);
	clear_if_paid(process, DEBT_INVALIDATIONS, PROGRAM_JIT_EVENT, 0);
}

/* Beyond the credit, the keeper takes the program's probes out, and the tracer gets the record. */
static __always_inline void charge_probe(struct process_entry *process, enum debt kind,
					 enum probe_program program, enum record_type record,
					 __u64 cost)
{
	charge_debt(process, kind, cost);
	if (is_in_debt(process, program) || debt_of(process, kind) < CREDIT_NS)
		return;
	process->in_debt |= 1U << program;
	wake_keeper(ALARM(task_pid(bpf_get_current_task_btf()), program));
	if (wake_user_space(record, process->id))
		return;
	/* The tracer then takes every count to have a gap, and puts the probes back. */
	shared.dropped_ns = bpf_ktime_get_ns();
	process->in_debt &= ~(1U << program);
}
