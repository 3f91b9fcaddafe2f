#include <stdlib.h>

#include "trace/guard.h"
#include "trace/session.h"
#include "util/clock.h"

/* The kernel runs every armed process's filter on each hit, and visits each to arm another. */
#define MAX_ARMED 64
#define OVER_BUDGET "the probes did not fit in the budget"
#define LOOK_GRID_NS (40 * NS_PER_MS)
/* An account is charged for this long after its probes were told to come out. */
#define LINGER_NS (200 * NS_PER_MS)

static uint64_t cpu_clock(const struct process *process)
{
	return process->ended ? process->end.cpu_ns : clock__cpu_of(process->pid);
}

static uint64_t guard_stopped_at(const struct tracer *tracer, const struct windowed *state)
{
	return state->armed ? guard__stopped_at(tracer->windows.guard, state->account) : 0;
}

/* Passes what an account has been charged on to its process, and frees it once it is quiet. */
static void collect(struct tracer *tracer, size_t number, uint64_t now)
{
	const struct probe_account *account = &tracer->programs.shared->accounts[number];
	struct process *process = roster__find(tracer, tracer->windows.accounts[number].process);
	uint64_t spent = account->spent_ns, closed = tracer->windows.accounts[number].closed_ns;

	if (process)
		process->windowed.unsettled_ns += spent - tracer->windows.accounts[number].seen_ns;
	tracer->windows.accounts[number].seen_ns = spent;
	if (!closed || (now < closed + LINGER_NS && process && !process->ended))
		return;
	if (process && account->passed_ns && account->last_hit_ns > account->passed_ns + OVERRUN_NS)
		process->windowed.budget.pool.overruns++;
	if (process)
		process->windowed.accounts--;
	tracer->windows.accounts[number].process = 0;
}

static void note_pace(struct windowed *state, uint64_t cpu)
{
	uint64_t now = clock__now();

	if (now < state->paced_ns + LOOK_GRID_NS || cpu < state->paced_cpu_ns)
		return;
	state->pace = (double)(cpu - state->paced_cpu_ns) / (double)(now - state->paced_ns);
	state->paced_cpu_ns = cpu;
	state->paced_ns = now;
}

/* Without `could_exit`, the time is known to have had no JIT code in it. */
static bool settle_as(struct tracer *tracer, struct process *process, bool could_exit)
{
	struct windowed *state = &process->windowed;
	/* A window that the guard has ended has none of the time since. */
	uint64_t cpu = guard_stopped_at(tracer, state) ?: cpu_clock(process);
	uint64_t used = cpu > state->cpu_ns ? cpu - state->cpu_ns : 0;

	for (size_t i = 1; state->accounts && i < MAX_ACCOUNTS; i++)
		if (tracer->windows.accounts[i].process == process->id)
			collect(tracer, i, clock__now());
	note_pace(state, cpu);
	if (!used && !state->unsettled_ns)
		return false;
	if (could_exit && !process->jit.jit)
		process__read_jit(process);
	state->budget.earning = tracer->windows.earning;
	budget__spend(&state->budget, used, state->unsettled_ns, could_exit && process->jit.jit);
	state->cpu_ns += used;
	state->unsettled_ns = 0;
	return true;
}

bool windows__settle(struct tracer *tracer, struct process *process)
{
	return settle_as(tracer, process, true);
}

static uint64_t limit_of(const struct tracer *tracer, const struct windowed *state)
{
	return tracer->windows.accounts[state->account].seen_ns + budget__allowance(&state->budget);
}

/*
 * Plans the next look at a process that must first use `cpu_ns`. Looks fall on a grid, so that one
 * wake-up serves many processes, and a far one is left to a drain, which looks at them all.
 */
static void look_again(struct tracer *tracer, struct windowed *state, uint64_t cpu_ns)
{
	uint64_t now = clock__now();

	state->next_ns = UINT64_MAX;
	if ((double)cpu_ns >= state->pace * DRAIN_INTERVAL_NS)
		return;
	state->next_ns = now + (uint64_t)((double)cpu_ns / state->pace) + LOOK_GRID_NS;
	state->next_ns -= state->next_ns % LOOK_GRID_NS;
	tracer->windows.next_ns = clock__earlier(tracer->windows.next_ns, state->next_ns);
}

static uint8_t take_account(struct tracer *tracer, const struct process *process)
{
	struct windows *windows = &tracer->windows;

	for (size_t i = 1; i < MAX_ACCOUNTS && windows->armed < MAX_ARMED; i++) {
		struct probe_account *account = &tracer->programs.shared->accounts[i];

		if (windows->accounts[i].process)
			collect(tracer, i, clock__now());
		if (windows->accounts[i].process)
			continue;
		*account = (struct probe_account){ .opening = (uint16_t)(account->opening + 1) };
		memset(&windows->accounts[i], 0, sizeof(windows->accounts[i]));
		windows->accounts[i].process = process->id;
		return i;
	}
	windows->crowded = true;
	return 0;
}

static int attach(const struct tracer *tracer, const struct process *process, uint8_t account,
		  uint16_t opening, struct probe_set **probes)
{
	return probe_set__attach(
		probes, &(struct probe_request){ .program = tracer->programs.on_jit_return,
						 .multi = true,
						 .binary = process->binary,
						 .sites = &process->binary->ruby->exit_sites,
						 .pid = process->pid,
						 .account = account,
						 .opening = opening });
}

static bool arm(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;
	uint8_t number = take_account(tracer, process);
	struct probe_account *account = &tracer->programs.shared->accounts[number];
	struct probe_set *probes = NULL;

	if (!number)
		return false;
	state->account = number;
	account->step_ns = budget__step(&state->budget);
	account->older.time_ns = account->newer.time_ns = state->opened_ns = clock__now();
	account->limit_ns = limit_of(tracer, state);
	if (attach(tracer, process, number, account->opening, &probes)) {
		tracer->windows.accounts[number].process = 0;
		return false;
	}
	tracer->windows.armed++;
	state->accounts++;
	state->armed = state->ever_armed = true;
	__atomic_store_n(&account->counting, true, __ATOMIC_SEQ_CST);
	guard__hold(tracer->windows.guard, number, probes, process->pid);
	/* The process has run on while its probes went in, which matters once it has JIT code. */
	state->budget.interrupted |= tracer->started && process__has_jit_code(process);
	settle_as(tracer, process, state->budget.interrupted);
	budget__open(&state->budget);
	return true;
}

/*
 * A fork inherits its parent's breakpoints, which then trap with no account. The kernel takes them
 * out of every process that has no probes of its own whenever a link on them is closed.
 */
static void remove_inherited(const struct tracer *tracer, const struct process *process)
{
	uint16_t no_such_opening = tracer->programs.shared->accounts[1].opening + INT16_MAX;
	struct probe_set *probes = NULL;

	attach(tracer, process, 1, no_such_opening, &probes);
	probe_set__detach(&probes);
}

static struct window_end window_end(const struct probe_account *account, uint64_t opened_ns)
{
	const struct checkpoint *from = &account->older, *to = &account->tally;

	if (!account->passed_ns || to->time_ns <= from->time_ns)
		return (struct window_end){ 0 };
	return (struct window_end){ .all_exits = to->exits,
				    .all_ns = to->time_ns - opened_ns,
				    .exits = to->exits - from->exits,
				    .hits = to->hits - from->hits,
				    .ns = to->time_ns - from->time_ns };
}

static void close_window(struct tracer *tracer, struct process *process, const char *reason,
			 void (*detach)(struct probe_set **set))
{
	struct windowed *state = &process->windowed;
	struct probe_account *account = &tracer->programs.shared->accounts[state->account];
	struct probe_set *probes;
	bool stopped, untimed;

	if (!state->armed)
		return;
	probes = guard__release(tracer->windows.guard, state->account);
	stopped = !__atomic_exchange_n(&account->counting, false, __ATOMIC_SEQ_CST);
	/* With all of rbloupe stopped the kernel side ends the count, at an unknown CPU time. */
	untimed = stopped && !guard_stopped_at(tracer, state);
	windows__settle(tracer, process);
	detach(&probes);
	state->armed = false;
	tracer->windows.accounts[state->account].closed_ns = clock__now();
	tracer->windows.armed--;
	if (!state->budget.interrupted) {
		state->interrupted_ns = stopped ? account->passed_ns : clock__now();
		state->reason = stopped ? OVER_BUDGET : reason;
	}
	budget__close(&state->budget, window_end(account, state->opened_ns),
		      erand48(tracer->windows.random));
	state->budget.interrupted |= stopped;
	state->budget.pool.heavy_windows += untimed && !state->budget.pool.heavy_windows;
	look_again(tracer, state, budget__wait(&state->budget));
}

void windows__disarm(struct tracer *tracer, struct process *process, const char *reason)
{
	close_window(tracer, process, reason, probe_set__detach);
}

void windows__suspend(struct tracer *tracer, struct process *process)
{
	close_window(tracer, process, "rbloupe was suspended", probe_set__detach_now);
}

void windows__end(struct tracer *tracer, struct process *process)
{
	struct process *parent = roster__find(tracer, process->parent);

	windows__disarm(tracer, process, "the process ended");
	if (!parent || !process->windowed.begun)
		return;
	windows__settle(tracer, process);
	budget__end_fork(&process->windowed.budget, &parent->windowed.budget);
}

static bool wants_probes(const struct process *process)
{
	return process->windowed.begun && !process->ended && !process->binary->no_exits_reason[0] &&
	       (process->jit.jit || process->windowed.jit_coming);
}

static void begin(struct tracer *tracer, struct process *process, struct process *parent)
{
	struct windowed *state = &process->windowed;

	state->begun = true;
	/* The clock of a process that is new started at zero, or with a program that is gone. */
	state->cpu_ns = process->from_birth ? 0 : cpu_clock(process);
	state->paced_cpu_ns = state->cpu_ns;
	state->paced_ns = clock__now();
	state->pace = 1;
	if (process->parent && process__has_jit_code(process))
		budget__init_fork(&state->budget, parent ? &parent->windowed.budget : NULL,
				  tracer->options.budget, erand48(tracer->windows.random));
	else
		budget__init(&state->budget, tracer->options.budget);
}

void windows__follow(struct tracer *tracer, struct process *process, bool jit_coming)
{
	struct process *parent = roster__find(tracer, process->parent);
	struct windowed *state = &process->windowed;
	bool is_new = !state->begun;

	if (tracer->options.exits != EXITS_AUTO || process->binary->no_exits_reason[0])
		return;
	if (!tracer->windows.has_started) {
		state->jit_coming |= jit_coming;
		return;
	}
	if (is_new)
		begin(tracer, process, parent);
	if (jit_coming && !state->armed && !process__has_jit_code(process))
		settle_as(tracer, process, false);
	state->jit_coming |= jit_coming;
	if (state->armed || !wants_probes(process) ||
	    (budget__allowance(&state->budget) && arm(tracer, process)))
		return;
	if (is_new && parent && parent->windowed.armed)
		remove_inherited(tracer, process);
	look_again(tracer, state, budget__wait(&state->budget));
}

void windows__start(struct tracer *tracer)
{
	tracer->windows.has_started = true;
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (!process->ended)
			windows__follow(tracer, process, false);
}

static void check_armed(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;

	windows__settle(tracer, process);
	if (budget__allowance(&state->budget) &&
	    guard__extend(tracer->windows.guard, state->account, limit_of(tracer, state)))
		return;
	state->jit_coming = false;
	windows__disarm(tracer, process, OVER_BUDGET);
}

static void check_waiting(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;
	bool has_run = windows__settle(tracer, process);

	if (!has_run || !budget__allowance(&state->budget) || !arm(tracer, process))
		look_again(tracer, state, has_run ? budget__wait(&state->budget) : UINT64_MAX);
}

void windows__update(struct tracer *tracer)
{
	struct windows *windows = &tracer->windows;
	uint64_t now = clock__now();

	for (size_t i = 1; windows->armed && i < MAX_ACCOUNTS; i++) {
		struct process *process;

		if (!windows->accounts[i].process || windows->accounts[i].closed_ns ||
		    !tracer->programs.shared->accounts[i].passed_ns)
			continue;
		process = roster__find(tracer, windows->accounts[i].process);
		if (process)
			check_armed(tracer, process);
	}
	if (now < windows->next_ns)
		return;
	windows->next_ns = UINT64_MAX;
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		struct windowed *state = &process->windowed;

		if (state->armed || !wants_probes(process))
			continue;
		if (now >= state->next_ns)
			check_waiting(tracer, process);
		else
			windows->next_ns = clock__earlier(windows->next_ns, state->next_ns);
	}
}
