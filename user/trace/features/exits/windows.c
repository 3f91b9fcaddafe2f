#include <bpf/bpf.h>
#include <math.h>

#include "trace/kernel/probes.h"
#include "trace/session.h"
#include "util/clock.h"
#include "util/log.h"

/* The kernel runs every armed process's filter on each hit, and visits each to arm another. */
#define MAX_ARMED 64
#define MAX_REMOVAL_NS (70 * NS_PER_MS) /* of all probes: see probes__removal_ns */
#define OVER_BUDGET "the probes did not fit in the budget"
/* An account is charged for this long after its probes were told to come out. */
#define LINGER_NS (200 * NS_PER_MS)
#define CHECKPOINTS 4 /* in a window that spends all that it may */
#define UNKNOWN_INSNS UINT64_MAX

static uint64_t keeper_stopped_at(const struct tracer *tracer, const struct windowed *state)
{
	return state->plan.open ? tracer->programs.shared->accounts[state->account].stopped_cpu_ns
				: 0;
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
		process->windowed.plan.pool.overruns++;
	if (process)
		process->windowed.accounts--;
	tracer->windows.accounts[number].process = 0;
}

static uint64_t interpreted_insns(struct process *process)
{
	uint64_t address = jit_counters__interpreted_insns(process->binary->ruby->counters), count;
	struct memory memory = process__memory(process);

	return address && memory__read(&memory, process->bias + address, &count, sizeof(count))
		       ? count
		       : UNKNOWN_INSNS;
}

/* The program may have reset the count. */
static double new_insns(struct process *process, bool has_run)
{
	uint64_t before = process->windowed.insns;

	if (has_run)
		process->windowed.insns = interpreted_insns(process);
	if (process->windowed.insns == UNKNOWN_INSNS || process->windowed.insns < before)
		return NAN;
	return (double)(process->windowed.insns - before);
}

/* Without `could_exit`, the time is known to have had no JIT code in it. */
static bool settle_as(struct tracer *tracer, struct process *process, bool could_exit)
{
	struct windowed *state = &process->windowed;
	/* A window that the keeper has ended has none of the time since. */
	uint64_t cpu = keeper_stopped_at(tracer, state) ?: process__cpu_ns(process),
		 now = clock__now();
	uint64_t used = cpu > state->cpu_ns ? cpu - state->cpu_ns : 0;
	struct stretch stretch = { (double)(now - state->looked_ns), (double)used, 0, 0 };
	bool has_run;

	for (size_t i = 1; state->accounts && i < MAX_ACCOUNTS; i++)
		if (tracer->windows.accounts[i].process == process->id)
			collect(tracer, i, now);
	has_run = used || state->unsettled_ns;
	stretch.probe_ns = (double)state->unsettled_ns;
	stretch.insns = new_insns(process, has_run || state->accounts);
	if (has_run && could_exit && !process->jit.jit)
		process__read_jit(process);
	state->plan.budget.earning = tracer->windows.earning;
	window_plan__advance(&state->plan, stretch, could_exit && process->jit.jit);
	state->looked_ns = now;
	state->cpu_ns += used;
	state->unsettled_ns = 0;
	return has_run;
}

bool windows__settle(struct tracer *tracer, struct process *process)
{
	return settle_as(tracer, process, true);
}

void windows__charge(struct process *process, uint64_t spent_ns)
{
	if (process->windowed.begun)
		budget__settle(&process->windowed.plan.budget, 0, (double)spent_ns);
}

/* A look that is far off is left to a drain, which looks at every process that has run. */
static void look_again(struct tracer *tracer, struct windowed *state)
{
	double wait_ns = window_plan__wait(&state->plan);

	state->next_ns = UINT64_MAX;
	if (wait_ns > DRAIN_INTERVAL_NS || (wait_ns <= 0 && !state->plan.open))
		return;
	state->next_ns = state->looked_ns + (uint64_t)wait_ns + 1;
	tracer->windows.next_ns = clock__earlier(tracer->windows.next_ns, state->next_ns);
}

static uint8_t take_account(struct tracer *tracer, const struct process *process)
{
	struct windows *windows = &tracer->windows;
	bool has_room =
		windows->armed < MAX_ARMED &&
		(!windows->armed || probes__removal_ns(tracer->programs.probes) < MAX_REMOVAL_NS);

	for (size_t i = 1; i < MAX_ACCOUNTS && has_room; i++) {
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

static struct probe_request request_for(const struct known_binary *binary, enum site_choice choice,
					pid_t pid)
{
	return (struct probe_request){ .program = PROGRAM_JIT_RETURN,
				       .binary = binary,
				       .sites = &binary->ruby->exit_sites.choices[choice],
				       .pid = pid };
}

/* rbloupe does not map the binary, so this only defines the trace events. */
int windows__prepare_binary(const struct tracer *tracer, const struct known_binary *binary)
{
	struct probe_request request = request_for(binary, SITES_RARELY_HIT, getpid());
	__cleanup(probe_set__detach_now) struct probe_set *probes = NULL;

	return tracer->programs.by_trace_events
		       ? probe_set__attach(&probes, tracer->programs.probes, &request)
		       : 0;
}

static int attach(const struct tracer *tracer, struct process *process, enum window_kind kind,
		  union probe_cookie account)
{
	struct probe_request request = request_for(
		process->binary, site_chooser__for(&process->windowed.sites, kind), process->pid);

	request.account = account.account;
	request.opening = account.opening;
	if (tracer->programs.by_trace_events &&
	    bpf_map_update_elem(tracer->programs.maps.armed, &process->id, &account.bits, BPF_ANY))
		return -errno;
	return probe_set__attach(&process->windowed.probes, tracer->programs.probes, &request);
}

static bool arm(struct tracer *tracer, struct process *process, enum window_kind kind)
{
	struct windowed *state = &process->windowed;
	bool may_arm = !process->lacks_first_thread && !crowds__leave_no_room(process->binary);
	uint8_t number = may_arm ? take_account(tracer, process) : 0;
	struct probe_account *account = &tracer->programs.shared->accounts[number];
	uint64_t allowance = (uint64_t)window_plan__allowance(&state->plan, kind);

	if (!number)
		return false;
	state->account = number;
	account->limit_ns = allowance;
	account->step_ns = allowance / CHECKPOINTS;
	account->sample = kind == WINDOW_SAMPLE ? window_plan__next_sample(&state->plan) : 0;
	account->is_inexact = state->plan.interrupted;
	if (attach(tracer, process, kind,
		   (union probe_cookie){ .account = number, .opening = account->opening })) {
		tracer->windows.accounts[number].process = 0;
		return false;
	}
	tracer->windows.armed++;
	state->accounts++;
	state->ever_armed = true;
	account->older.time_ns = account->newer.time_ns = state->opened_ns = clock__now();
	__atomic_store_n(&account->counting, true, __ATOMIC_SEQ_CST);
	/* The process has run on while its probes went in, which matters once it has JIT code. */
	if (!state->plan.interrupted)
		state->plan.interrupted = tracer->started && process__has_jit_code(process);
	settle_as(tracer, process, state->plan.interrupted);
	window_plan__open(&state->plan, kind);
	return true;
}

/*
 * A fork inherits its parent's breakpoints, which then trap with no account. The kernel takes them
 * out of every process that has no probes of its own whenever a link on them is closed. Those of a
 * trace event go at their first hit.
 */
static void remove_inherited(const struct tracer *tracer, const struct process *fork,
			     const struct windowed *parent)
{
	struct probe_request request = request_for(
		fork->binary, site_chooser__for(&parent->sites, parent->plan.open), fork->pid);
	__cleanup(probe_set__detach) struct probe_set *probes = NULL;

	request.counts_nothing = true;
	if (!tracer->programs.by_trace_events && !crowds__leave_no_room(fork->binary))
		probe_set__attach(&probes, tracer->programs.probes, &request);
}

static struct window_tally tally_between(const struct checkpoint *from, const struct checkpoint *to)
{
	return (struct window_tally){ .wall_ns = (double)(int64_t)(to->time_ns - from->time_ns),
				      .probe_ns = (double)(to->spent_ns - from->spent_ns),
				      .hits = to->hits - from->hits,
				      .exits = to->exits - from->exits };
}

/* Returns whether a trial should follow. */
static bool learn_from_window(struct windowed *state, const struct probe_account *account,
			      bool untimed)
{
	struct checkpoint start = { .time_ns = state->opened_ns }, last = account->tally;
	struct window_tally all, end = tally_between(&account->older, &last);
	enum window_kind kind = state->plan.open;

	if (!account->passed_ns)
		last.time_ns = state->looked_ns;
	all = tally_between(&start, &last);
	window_plan__close(&state->plan, &all, account->passed_ns ? &end : NULL);
	state->plan.pool.burst_windows += untimed;
	log__debug("a window of kind %d, at sites %d: %.0f us, %.0f in %.0f hits, %.0f exits%s; "
		   "next %.0f us of %.0f, with %.0f saved",
		   kind, site_chooser__for(&state->sites, kind), all.wall_ns / NS_PER_US,
		   all.probe_ns / NS_PER_US, all.hits, all.exits, account->passed_ns ? ", cut" : "",
		   state->plan.length_ns / NS_PER_US,
		   state->plan.length_ns * state->plan.slots / NS_PER_US,
		   state->plan.budget.balance_ns / NS_PER_US);
	return site_chooser__learn(
		&state->sites,
		(struct window_traps){ kind, (double)account->trapped_ns, all.exits },
		1 / state->plan.slots);
}

static bool close_window(struct tracer *tracer, struct process *process, const char *reason,
			 void (*detach)(struct probe_set **set))
{
	struct windowed *state = &process->windowed;
	struct probe_account *account = &tracer->programs.shared->accounts[state->account];
	bool stopped, untimed;

	if (!state->plan.open)
		return false;
	stopped = !__atomic_exchange_n(&account->counting, false, __ATOMIC_SEQ_CST) ||
		  account->stopped_cpu_ns;
	/* With the keeper held up too, the kernel side ends the count, at an unknown CPU time. */
	untimed = stopped && !keeper_stopped_at(tracer, state);
	windows__settle(tracer, process);
	detach(&state->probes);
	tracer->windows.accounts[state->account].closed_ns = clock__now();
	tracer->windows.armed--;
	if (!state->plan.interrupted) {
		state->interrupted_ns = stopped ? account->passed_ns : clock__now();
		state->reason = stopped ? OVER_BUDGET : reason;
		if (stopped && account->passed_ns == tracer->programs.shared->dropped_ns)
			state->reason = WAS_STOPPED;
	}
	state->plan.interrupted |= stopped;
	return learn_from_window(state, account, untimed);
}

void windows__disarm(struct tracer *tracer, struct process *process, const char *reason)
{
	close_window(tracer, process, reason, probe_set__detach);
}

void windows__end(struct tracer *tracer, struct process *process)
{
	struct process *parent = roster__find(tracer, process->parent);

	windows__disarm(tracer, process, "the process ended");
	if (tracer->programs.by_trace_events)
		bpf_map_delete_elem(tracer->programs.maps.armed, &process->id);
	if (!parent || !process->windowed.begun)
		return;
	windows__settle(tracer, process);
	budget__end_fork(&process->windowed.plan.budget, &parent->windowed.plan.budget);
}

static bool wants_probes(const struct process *process)
{
	return process->windowed.begun && !process->ended && !process->binary->no_exits_reason[0] &&
	       (process->jit.jit || process->windowed.jit_coming);
}

static bool has_passed_limit(const struct tracer *tracer, const struct windowed *state)
{
	const struct probe_account *account = &tracer->programs.shared->accounts[state->account];

	return state->plan.open && (account->passed_ns || !account->counting);
}

/* The process may have earned more since its limit was set. */
static bool extend(struct tracer *tracer, const struct windowed *state)
{
	struct probe_account *account = &tracer->programs.shared->accounts[state->account];
	uint64_t allowance = (uint64_t)window_plan__allowance(&state->plan, state->plan.open);

	if (!allowance || !account->counting || account->stopped_cpu_ns)
		return false;
	account->limit_ns = tracer->windows.accounts[state->account].seen_ns + allowance;
	__atomic_store_n(&account->passed_ns, 0, __ATOMIC_SEQ_CST);
	return true;
}

void windows__tend(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;
	enum window_kind next = WINDOW_NONE;

	if (!wants_probes(process))
		return;
	if (has_passed_limit(tracer, state)
		    ? !extend(tracer, state)
		    : state->plan.open && window_plan__is_over(&state->plan)) {
		state->jit_coming = false;
		/* Trace events that were still closing would count under the next account. */
		if (close_window(tracer, process, OVER_BUDGET,
				 tracer->programs.by_trace_events ? probe_set__detach_now
								  : probe_set__detach))
			next = WINDOW_TRIAL;
	}
	next = next ?: window_plan__due(&state->plan);
	if (next)
		arm(tracer, process, next);
	look_again(tracer, state);
}

static void begin(struct tracer *tracer, struct process *process, struct process *parent)
{
	struct windowed *state = &process->windowed;
	bool has_run_unseen = process->parent && process__has_jit_code(process);

	state->begun = true;
	/* The clock of a process that is new started at zero, or with a program that is gone. */
	state->cpu_ns = process->from_birth ? 0 : process__cpu_ns(process);
	state->insns = interpreted_insns(process);
	state->looked_ns = clock__now();
	window_plan__init(&state->plan, tracer->programs.seed * (2 * process->id + 1),
			  has_run_unseen);
	if (has_run_unseen)
		budget__init_fork(&state->plan.budget,
				  parent ? &parent->windowed.plan.budget : NULL,
				  tracer->options.budget);
	else
		budget__init(&state->plan.budget, tracer->options.budget);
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
	if (jit_coming && !state->plan.open && !process__has_jit_code(process))
		settle_as(tracer, process, false);
	state->jit_coming |= jit_coming;
	windows__tend(tracer, process);
	if (is_new && !state->plan.open && parent && parent->windowed.plan.open)
		remove_inherited(tracer, process, &parent->windowed);
}

void windows__start(struct tracer *tracer)
{
	tracer->windows.has_started = true;
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (!process->ended)
			windows__follow(tracer, process, false);
}

void windows__take_hint(struct tracer *tracer, struct process *process)
{
	struct windowed *state = &process->windowed;

	if (!wants_probes(process) || state->plan.open || tracer->finishing)
		return;
	windows__settle(tracer, process);
	if (window_plan__may_glance(&state->plan))
		arm(tracer, process, WINDOW_GLANCE);
	windows__tend(tracer, process);
}

static void look_at(struct tracer *tracer, struct process *process)
{
	process->windowed.next_ns = UINT64_MAX;
	windows__settle(tracer, process);
	windows__tend(tracer, process);
}

void windows__update(struct tracer *tracer)
{
	struct windows *windows = &tracer->windows;
	uint64_t now = clock__now();

	for (size_t i = 1; windows->armed && i < MAX_ACCOUNTS; i++) {
		struct process *process;

		if (!windows->accounts[i].process || windows->accounts[i].closed_ns ||
		    (!tracer->programs.shared->accounts[i].passed_ns &&
		     tracer->programs.shared->accounts[i].counting))
			continue;
		process = roster__find(tracer, windows->accounts[i].process);
		if (process)
			look_at(tracer, process);
	}
	if (now < windows->next_ns)
		return;
	windows->next_ns = UINT64_MAX;
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (!wants_probes(process))
			continue;
		if (now >= process->windowed.next_ns)
			look_at(tracer, process);
		windows->next_ns = clock__earlier(windows->next_ns, process->windowed.next_ns);
	}
}
