#include "trace/features/exits/windows.h"

#include <bpf/bpf.h>
#include <math.h>

#include "rbloupe.skel.h"
#include "trace/features/exits/site_choice.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/process_map.h"
#include "trace/kernel/programs.h"
#include "util/clock.h"
#include "util/log.h"

/* The kernel runs every armed process's filter on each hit, and visits each to arm another. */
#define MAX_ARMED 64
#define MAX_REMOVAL_NS (70 * NS_PER_MS) /* of all probes: see probes__removal_ns */
#define OVER_BUDGET "the probes did not fit in the budget"
/* An account is charged for this long after its probes were told to come out. */
#define LINGER_NS (200 * NS_PER_MS)
/* Or idle processes would take the room of a busy one between its windows. */
#define RESERVED_NS (60 * NS_PER_S)
#define CHECKPOINTS 4 /* in a window that spends all that it may */
#define UNKNOWN_INSNS UINT64_MAX

/* A zeroed struct has not begun. */
struct process_windows {
	bool begun;
	bool jit_coming; /* its JIT was about to be turned on */
	bool ever_armed;
	bool lacks_room;
	bool told_interrupted, reported_last;
	struct window_plan plan;
	struct site_chooser sites;
	struct probe_set *probes;
	uint8_t account;
	uint8_t accounts; /* that are charged to it, closed ones too */
	uint64_t opened_ns;
	uint64_t looked_ns, cpu_ns, insns; /* the clocks at the last look */
	uint64_t unsettled_ns;		   /* what its probes have cost since then */
	uint64_t next_ns;		   /* when to look again */
	uint64_t interrupted_ns;	   /* when they first came out */
	const char *reason;		   /* why they did */
	uint32_t charged[DEBT_COUNT];	   /* of its debts */
	uint64_t charged_cpu_ns;	   /* its clock then */
};

struct windows {
	const struct trace *trace;
	size_t slot;
	bool is_wanted[MAX_BINARIES];
	struct {
		uint32_t process; /* 0 while it is free */
		uint64_t seen_ns; /* of its spent_ns */
		uint64_t closed_ns;
	} accounts[MAX_ACCOUNTS];
	size_t armed;
	size_t waiting; /* busy processes that found no room, and for which none has been made */
	uint64_t reserved_ns; /* until then, only busy processes get whole windows */
	bool has_started;
	uint64_t next_ns;
};

static void *open_windows(const struct trace *trace)
{
	size_t slot = process_table__reserve(trace->processes, sizeof(struct process_windows));

	return COPY_OF((struct windows){ trace, slot, .next_ns = UINT64_MAX });
}

static struct process_windows *state_of(const struct windows *windows,
					const struct ruby_process *process)
{
	return process__state(process, windows->slot);
}

static bool has_sites(const struct windows *windows, const struct known_binary *binary)
{
	return windows->is_wanted[binary->id] && !binary->modified;
}

static uint64_t keeper_stopped_at(const struct windows *windows,
				  const struct process_windows *state)
{
	return state->plan.open ? windows->trace->shared->accounts[state->account].stopped_cpu_ns
				: 0;
}

/* Passes what an account has been charged on to its process, and frees it once it is quiet. */
static void collect(struct windows *windows, size_t number, uint64_t now)
{
	const struct probe_account *account = &windows->trace->shared->accounts[number];
	struct ruby_process *process =
		process_table__find(windows->trace->processes, windows->accounts[number].process);
	uint64_t spent = account->spent_ns, closed = windows->accounts[number].closed_ns;

	if (process)
		state_of(windows, process)->unsettled_ns +=
			spent - windows->accounts[number].seen_ns;
	windows->accounts[number].seen_ns = spent;
	if (!closed || (now < closed + LINGER_NS && process && !process->ended))
		return;
	if (process && account->passed_ns && account->last_hit_ns > account->passed_ns + OVERRUN_NS)
		state_of(windows, process)->plan.pool.overruns++;
	if (process)
		state_of(windows, process)->accounts--;
	windows->accounts[number].process = 0;
}

static bool is_barred(const struct ruby_process *process)
{
	return process->lacks_first_thread || known_binary__is_crowded(process->binary);
}

static uint64_t interpreted_insns(struct ruby_process *process)
{
	uint64_t address = jit_counters__interpreted_insns(process->binary->ruby->counters), count;
	struct memory memory = process__memory(process);

	return address && memory__read(&memory, process->bias + address, &count, sizeof(count))
		       ? count
		       : UNKNOWN_INSNS;
}

/* The program may have reset the count. */
static double new_insns(struct process_windows *state, struct ruby_process *process, bool has_run)
{
	uint64_t before = state->insns;

	if (has_run)
		state->insns = interpreted_insns(process);
	if (state->insns == UNKNOWN_INSNS || state->insns < before)
		return NAN;
	return (double)(state->insns - before);
}

/*
 * Brings a process's plan up to `now`, when its CPU clock read `cpu`, and returns whether it has
 * run. Without `could_exit`, the time is known to have had no JIT code in it.
 */
static bool settle_at(struct windows *windows, struct ruby_process *process, uint64_t now,
		      uint64_t cpu, bool could_exit)
{
	struct process_windows *state = state_of(windows, process);
	uint64_t used = cpu > state->cpu_ns ? cpu - state->cpu_ns : 0;
	struct stretch stretch = { (double)(now - state->looked_ns), (double)used, 0, 0 };
	bool has_run;

	for (size_t i = 1; state->accounts && i < MAX_ACCOUNTS; i++)
		if (windows->accounts[i].process == process->id)
			collect(windows, i, now);
	has_run = used || state->unsettled_ns;
	stretch.probe_ns = (double)state->unsettled_ns;
	state->plan.is_barred = is_barred(process);
	/* A crowd is many processes to read, and has no windows to set the count against. */
	stretch.insns = has_run && state->plan.is_barred && !state->ever_armed
				? NAN
				: new_insns(state, process, has_run || state->accounts);
	if (has_run && could_exit && !process->jit.jit)
		process__read_jit(process);
	state->plan.budget.earning = windows->trace->budget_left;
	window_plan__advance(&state->plan, stretch, could_exit && process->jit.jit);
	state->looked_ns = now;
	state->cpu_ns += used;
	state->unsettled_ns = 0;
	return has_run;
}

static bool settle(struct windows *windows, struct ruby_process *process, bool could_exit)
{
	/* A window that the keeper has ended has none of the time since. */
	uint64_t cpu =
		keeper_stopped_at(windows, state_of(windows, process)) ?: process__cpu_ns(process);

	return settle_at(windows, process, clock__now(), cpu, could_exit);
}

/*
 * Invalidations borrow from the same credit as the exit probes. Waits also earn by the wall clock,
 * so the exit probes lose only what those have earned by running.
 */
static void charge_debts(struct windows *windows, struct ruby_process *process)
{
	struct process_windows *state = state_of(windows, process);
	double earned_ns =
		(double)(state->cpu_ns - state->charged_cpu_ns) * windows->trace->options.budget;
	double most_ns[DEBT_COUNT] = {
		[DEBT_INVALIDATIONS] = INFINITY,
		[DEBT_WAITS] = earned_ns * WAITS_PART,
		[DEBT_ALLOCATION_HITS] = earned_ns * ALLOCATIONS_PART,
		[DEBT_ALLOCATION_WALKS] = earned_ns * ALLOCATIONS_PART,
	};
	struct process_entry entry;

	if (!state->begun ||
	    !process_map__find(windows->trace->bpf, process->pid, process->id, &entry))
		return;
	for (int kind = 0; kind < DEBT_COUNT; kind++) {
		uint32_t spent = entry.debts[kind].spent - state->charged[kind];

		budget__settle(&state->plan.budget, 0,
			       fmin((double)spent * DEBT_UNIT_NS, most_ns[kind]));
		state->charged[kind] += spent;
	}
	state->charged_cpu_ns = state->cpu_ns;
}

/* Its invalidations have borrowed all that they may, so a window that is open has that much less.
 */
static void share_credit(struct windows *windows, struct ruby_process *process)
{
	struct process_windows *state = state_of(windows, process);

	charge_debts(windows, process);
	if (state->plan.open != WINDOW_WHOLE)
		return;
	settle(windows, process, true);
	windows->trace->shared->accounts[state->account].limit_ns =
		windows->accounts[state->account].seen_ns +
		(uint64_t)window_plan__allowance(&state->plan, WINDOW_WHOLE);
}

/* A look that is far off is left to a drain, which looks at every process that has run. */
static void look_again(struct windows *windows, struct process_windows *state)
{
	double wait_ns = window_plan__wait(&state->plan);

	state->next_ns = UINT64_MAX;
	if (wait_ns > DRAIN_INTERVAL_NS || (wait_ns <= 0 && !state->plan.open))
		return;
	state->next_ns = state->looked_ns + (uint64_t)wait_ns + 1;
	windows->next_ns = clock__earlier(windows->next_ns, state->next_ns);
}

/* Only a whole window holds its room for good. To refuse a sample would bias the estimate. */
static bool has_room_for(const struct windows *windows, const struct ruby_process *process,
			 enum window_kind kind)
{
	if (kind == WINDOW_WHOLE && !process__is_busy(process) &&
	    clock__now() < windows->reserved_ns)
		return false;
	return windows->armed < MAX_ARMED &&
	       (!windows->armed || probes__removal_ns(windows->trace->probes) < MAX_REMOVAL_NS);
}

static uint8_t take_account(struct windows *windows, const struct ruby_process *process,
			    enum window_kind kind)
{
	struct process_windows *state = state_of(windows, process);
	bool has_room = has_room_for(windows, process, kind);

	for (size_t i = 1; i < MAX_ACCOUNTS && has_room; i++) {
		struct probe_account *account = &windows->trace->shared->accounts[i];

		if (windows->accounts[i].process)
			collect(windows, i, clock__now());
		if (windows->accounts[i].process)
			continue;
		*account = (struct probe_account){ .opening = (uint16_t)(account->opening + 1) };
		memset(&windows->accounts[i], 0, sizeof(windows->accounts[i]));
		windows->accounts[i].process = process->id;
		state->lacks_room = false;
		return i;
	}
	state->lacks_room = process__is_busy(process);
	if (state->lacks_room)
		windows->reserved_ns = clock__now() + RESERVED_NS;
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

/* Defining trace events would make a first window late. rbloupe itself gets no probe from this. */
int windows__set_binary(struct windows *windows, const struct known_binary *binary, bool is_wanted)
{
	struct probe_request request = request_for(binary, SITES_RARELY_HIT, getpid());
	__cleanup(probe_set__detach_now) struct probe_set *probes = NULL;
	int status = 0;

	if (is_wanted && windows->trace->programs->by_trace_events)
		status = probe_set__attach(&probes, windows->trace->probes, &request);
	windows->is_wanted[binary->id] = is_wanted && status == 0;
	return status;
}

static int attach(const struct windows *windows, struct ruby_process *process,
		  enum window_kind kind, union probe_cookie account)
{
	struct probe_request request = request_for(
		process->binary, site_chooser__for(&state_of(windows, process)->sites, kind),
		process->pid);

	request.account = account.account;
	request.opening = account.opening;
	if (windows->trace->programs->by_trace_events &&
	    bpf_map_update_elem(bpf_map__fd(windows->trace->bpf->maps.armed), &process->id,
				&account.bits, BPF_ANY))
		return -errno;
	return probe_set__attach(&state_of(windows, process)->probes, windows->trace->probes,
				 &request);
}

static bool arm(struct windows *windows, struct ruby_process *process, enum window_kind kind)
{
	struct process_windows *state = state_of(windows, process);
	uint8_t number = is_barred(process) ? 0 : take_account(windows, process, kind);
	struct probe_account *account = &windows->trace->shared->accounts[number];
	uint64_t allowance = (uint64_t)window_plan__allowance(&state->plan, kind);

	if (!number)
		return false;
	state->account = number;
	account->limit_ns = allowance;
	account->step_ns = allowance / CHECKPOINTS;
	account->sample = kind == WINDOW_SAMPLE ? window_plan__next_sample(&state->plan) : 0;
	account->is_inexact = state->plan.interrupted;
	if (attach(windows, process, kind,
		   (union probe_cookie){ .account = number, .opening = account->opening })) {
		windows->accounts[number].process = 0;
		return false;
	}
	windows->armed++;
	state->accounts++;
	state->ever_armed = true;
	account->older.time_ns = account->newer.time_ns = state->opened_ns = clock__now();
	__atomic_store_n(&account->counting, true, __ATOMIC_SEQ_CST);
	/* The process has run on while its probes went in, which matters once it has JIT code. */
	if (!state->plan.interrupted)
		state->plan.interrupted = windows->trace->started && process__has_jit_code(process);
	settle(windows, process, state->plan.interrupted);
	window_plan__open(&state->plan, kind);
	return true;
}

/*
 * A fork inherits its parent's breakpoints, which then trap with no account. The kernel takes them
 * out of every process that has no probes of its own whenever a link on them is closed. Those of a
 * trace event go at their first hit.
 */
static void remove_inherited(const struct windows *windows, const struct ruby_process *fork,
			     const struct process_windows *parent)
{
	struct probe_request request = request_for(
		fork->binary, site_chooser__for(&parent->sites, parent->plan.open), fork->pid);
	__cleanup(probe_set__detach) struct probe_set *probes = NULL;

	request.counts_nothing = true;
	if (!windows->trace->programs->by_trace_events && !known_binary__is_crowded(fork->binary))
		probe_set__attach(&probes, windows->trace->probes, &request);
}

static struct window_tally tally_between(const struct checkpoint *from, const struct checkpoint *to)
{
	return (struct window_tally){ .wall_ns = (double)(int64_t)(to->time_ns - from->time_ns),
				      .probe_ns = (double)(to->spent_ns - from->spent_ns),
				      .hits = to->hits - from->hits,
				      .exits = to->exits - from->exits };
}

/* Returns whether a trial should follow. */
static bool learn_from_window(struct process_windows *state, const struct probe_account *account,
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

static bool close_window(struct windows *windows, struct ruby_process *process, const char *reason,
			 void (*detach)(struct probe_set **set))
{
	struct process_windows *state = state_of(windows, process);
	struct probe_account *account = &windows->trace->shared->accounts[state->account];
	bool stopped, untimed;

	if (!state->plan.open)
		return false;
	stopped = !__atomic_exchange_n(&account->counting, false, __ATOMIC_SEQ_CST) ||
		  account->stopped_cpu_ns;
	/* With the keeper held up too, the kernel side ends the count, at an unknown CPU time. */
	untimed = stopped && !keeper_stopped_at(windows, state);
	settle(windows, process, true);
	detach(&state->probes);
	windows->accounts[state->account].closed_ns = clock__now();
	windows->armed--;
	if (!state->plan.interrupted) {
		state->interrupted_ns = stopped ? account->passed_ns : clock__now();
		state->reason = stopped ? OVER_BUDGET : reason;
		if (stopped && account->passed_ns == windows->trace->shared->dropped_ns)
			state->reason = WAS_STOPPED;
	}
	state->plan.interrupted |= stopped;
	return learn_from_window(state, account, untimed);
}

static void disarm(void *windows, struct ruby_process *process, const char *reason)
{
	close_window(windows, process, reason, probe_set__detach);
}

static void binary_modified(void *windows, struct ruby_process *process)
{
	disarm(windows, process, BINARY_MODIFIED);
}

static void process_ended(void *context, struct ruby_process *process)
{
	struct windows *windows = context;
	struct ruby_process *parent =
		process_table__find(windows->trace->processes, process->parent);

	disarm(windows, process, "the process ended");
	if (windows->trace->programs->by_trace_events)
		bpf_map_delete_elem(bpf_map__fd(windows->trace->bpf->maps.armed), &process->id);
	if (!parent || !state_of(windows, process)->begun)
		return;
	settle(windows, process, true);
	budget__end_fork(&state_of(windows, process)->plan.budget,
			 &state_of(windows, parent)->plan.budget);
}

static bool wants_probes(const struct windows *windows, const struct ruby_process *process)
{
	const struct process_windows *state = state_of(windows, process);

	return state->begun && !process->ended && has_sites(windows, process->binary) &&
	       (process->jit.jit || state->jit_coming);
}

static bool has_passed_limit(const struct windows *windows, const struct process_windows *state)
{
	const struct probe_account *account = &windows->trace->shared->accounts[state->account];

	return state->plan.open && (account->passed_ns || !account->counting);
}

/* The process may have earned more since its limit was set. */
static bool extend(struct windows *windows, const struct process_windows *state)
{
	struct probe_account *account = &windows->trace->shared->accounts[state->account];
	uint64_t allowance = (uint64_t)window_plan__allowance(&state->plan, state->plan.open);

	if (!allowance || !account->counting || account->stopped_cpu_ns)
		return false;
	account->limit_ns = windows->accounts[state->account].seen_ns + allowance;
	__atomic_store_n(&account->passed_ns, 0, __ATOMIC_SEQ_CST);
	return true;
}

/* Opens or closes its window if that is due, and plans the next look at it. */
static void tend(struct windows *windows, struct ruby_process *process)
{
	struct process_windows *state = state_of(windows, process);
	enum window_kind next = WINDOW_NONE;

	if (!wants_probes(windows, process))
		return;
	if (has_passed_limit(windows, state)
		    ? !extend(windows, state)
		    : state->plan.open && window_plan__is_over(&state->plan)) {
		state->jit_coming = false;
		/* Trace events that were still closing would count under the next account. */
		if (close_window(windows, process, OVER_BUDGET,
				 windows->trace->programs->by_trace_events ? probe_set__detach_now
									   : probe_set__detach))
			next = WINDOW_TRIAL;
	}
	next = next ?: window_plan__due(&state->plan);
	if (next)
		arm(windows, process, next);
	look_again(windows, state);
}

static void begin(struct windows *windows, struct ruby_process *process,
		  struct ruby_process *parent)
{
	struct process_windows *state = state_of(windows, process);
	bool has_run_unseen = process->parent && process__has_jit_code(process);

	state->begun = true;
	/* The clock of a process that is new started at zero, or with a program that is gone. */
	state->cpu_ns = process->from_birth ? 0 : process__cpu_ns(process);
	state->insns = interpreted_insns(process);
	state->looked_ns = clock__now();
	window_plan__init(&state->plan,
			  programs__settings(windows->trace->programs)->seed *
				  (2 * process->id + 1),
			  has_run_unseen);
	state->plan.has_run_long = state->cpu_ns > NS_PER_S;
	if (has_run_unseen)
		budget__init_fork(&state->plan.budget,
				  parent ? &state_of(windows, parent)->plan.budget : NULL,
				  windows->trace->options.budget);
	else
		budget__init(&state->plan.budget, windows->trace->options.budget);
}

/* For a process that is new, or whose JIT is on or is about to be. */
static void follow(struct windows *windows, struct ruby_process *process, bool jit_coming)
{
	struct ruby_process *parent =
		process_table__find(windows->trace->processes, process->parent);
	struct process_windows *state = state_of(windows, process);
	bool is_new = !state->begun;

	if (!has_sites(windows, process->binary))
		return;
	if (!windows->has_started) {
		state->jit_coming |= jit_coming;
		return;
	}
	if (is_new)
		begin(windows, process, parent);
	if (jit_coming && !state->plan.open && !process__has_jit_code(process))
		settle(windows, process, false);
	state->jit_coming |= jit_coming;
	tend(windows, process);
	if (is_new && !state->plan.open && parent && state_of(windows, parent)->plan.open)
		remove_inherited(windows, process, state_of(windows, parent));
}

static void follow_new(void *windows, struct ruby_process *process)
{
	follow(windows, process, false);
}

/* Arms the processes that are known. Before now, a window would spend credit on dropped counts. */
static void starting(void *context)
{
	struct windows *windows = context;

	windows->has_started = true;
	FOR_EACH_TRACED(process, windows->trace)
		if (!process->ended)
			follow_new(windows, process);
}

/* A sample has found the process where an exit leaves it. */
static void take_hint(struct windows *windows, struct ruby_process *process)
{
	struct process_windows *state = state_of(windows, process);

	if (!wants_probes(windows, process) || state->plan.open || windows->trace->finishing)
		return;
	settle(windows, process, true);
	if (window_plan__may_glance(&state->plan))
		arm(windows, process, WINDOW_GLANCE);
	tend(windows, process);
}

static void look_at(struct windows *windows, struct ruby_process *process)
{
	state_of(windows, process)->next_ns = UINT64_MAX;
	settle(windows, process, true);
	tend(windows, process);
}

static void limit_sleep(void *windows, uint64_t *until_ns)
{
	*until_ns = clock__earlier(*until_ns, ((struct windows *)windows)->next_ns);
}

/* Closes the windows whose time or credit is spent, and opens those that are due. */
static void react(void *context)
{
	struct windows *windows = context;
	uint64_t now = clock__now();

	for (size_t i = 1; windows->armed && i < MAX_ACCOUNTS; i++) {
		struct ruby_process *process;

		if (!windows->accounts[i].process || windows->accounts[i].closed_ns ||
		    (!windows->trace->shared->accounts[i].passed_ns &&
		     windows->trace->shared->accounts[i].counting))
			continue;
		process = process_table__find(windows->trace->processes,
					      windows->accounts[i].process);
		if (process)
			look_at(windows, process);
	}
	if (now < windows->next_ns)
		return;
	windows->next_ns = UINT64_MAX;
	FOR_EACH_TRACED(process, windows->trace) {
		if (!wants_probes(windows, process))
			continue;
		if (now >= state_of(windows, process)->next_ns)
			look_at(windows, process);
		windows->next_ns =
			clock__earlier(windows->next_ns, state_of(windows, process)->next_ns);
	}
}

static void tell_interrupted(struct windows *windows, struct ruby_process *process)
{
	struct process_windows *state = state_of(windows, process);
	uint64_t at_ns = state->interrupted_ns ?: process->since_ns;
	const char *reason = process->lacks_first_thread ? FIRST_THREAD_ENDED : state->reason ?: RAN_BEFORE_PROBES;

	state->told_interrupted = true;
	listeners__emit(windows->trace->listeners,
			EVENT(exit_counting, .process = process->event, .counting = false,
			      .at_ns = announcer__elapsed(windows->trace->announcer, at_ns),
			      .reason = text__of(reason)));
}

static void part_begun(void *windows, struct ruby_process *process)
{
	if (state_of(windows, process)->told_interrupted)
		tell_interrupted(windows, process);
}

/* Emits what the probes have seen. It goes before the counts of that time. */
static void emit_report(struct windows *windows, struct ruby_process *process, bool last)
{
	struct process_windows *state = state_of(windows, process);
	struct event_exit_windows report;
	bool has_run;

	if (!state->begun || !process->event || state->reported_last)
		return;
	/* The drain's reading of the clock will do, unless a probe's cost is set against it. */
	if (state->accounts || process->ended || !process->span_cpu_ns ||
	    state->looked_ns > process->span_ns)
		has_run = settle(windows, process, true);
	else
		has_run = settle_at(windows, process, process->span_ns, process->span_cpu_ns, true);
	if (state->plan.open && windows->waiting && !last && !process__is_busy(process)) {
		disarm(windows, process, "busier processes needed its probes");
		windows->waiting--;
	}
	report = window_plan__report(&state->plan);
	report.process = process->event;
	/* Its pace has changed, its window may be due, or its JIT may have come on unseen. */
	if (!last && (has_run || state->plan.open))
		tend(windows, process);
	state->plan.interrupted |= (process->jit.jit || state->jit_coming) && !state->ever_armed;
	if (state->plan.interrupted && !state->told_interrupted)
		tell_interrupted(windows, process);
	if (report.counted_cpu_ns || report.probe_ns || report.windows || report.heavy_windows ||
	    report.burst_windows || report.overruns || report.pending_cpu_ns ||
	    report.unwatched_insns)
		listeners__emit(
			windows->trace->listeners,
			&(struct event){ .kind = EVENT_exit_windows, .exit_windows = report });
	state->reported_last = last;
}

double windows__weight(const struct windows *windows, const struct ruby_process *process,
		       uint32_t sample)
{
	return window_plan__weight(&state_of(windows, process)->plan, sample);
}

static void take_record(void *context, struct ruby_process *process, const void *record,
			size_t size)
{
	const struct signal_record *head = record;
	struct windows *windows = context;

	(void)size;
	if (head->type == RECORD_JIT_ON) {
		follow(windows, process, true);
	} else if (head->type == RECORD_EXIT_HINT) {
		take_hint(windows, process);
	} else if (head->type == RECORD_DEBT) {
		share_credit(windows, process);
	} else if (head->type == RECORD_FIRST_THREAD_END &&
		   windows->trace->options.exits == EXITS_AUTO) {
		disarm(windows, process, FIRST_THREAD_ENDED);
		lasting_probes__miss(windows->trace->lasting, process, PROGRAM_JIT_RETURN);
	}
}

static void before_counts(void *context)
{
	struct windows *windows = context;

	windows->waiting = 0;
	FOR_EACH_TRACED(process, windows->trace) {
		windows->waiting += state_of(windows, process)->lacks_room;
		state_of(windows, process)->lacks_room = false;
	}
	FOR_EACH_TRACED(process, windows->trace)
		emit_report(windows, process, windows->trace->finishing || process->ended);
}

static void review(void *context)
{
	struct windows *windows = context;

	FOR_EACH_TRACED(process, windows->trace)
		if (process->activity && process->span_used_ns && !process->ended)
			charge_debts(windows, process);
}

static void process_gone(void *windows, struct ruby_process *process)
{
	emit_report(windows, process, true);
}

const struct feature windows_feature = {
	.open = open_windows,
	.starting = starting,
	.limit_sleep = limit_sleep,
	.record = take_record,
	.react = react,
	.before_counts = before_counts,
	.review = review,
	.arm = follow_new,
	.disarm = disarm,
	.binary_modified = binary_modified,
	.process_ended = process_ended,
	.process_gone = process_gone,
	.part_begun = part_begun,
};

struct windows *windows__of(const struct trace *trace)
{
	const struct open_feature *each = trace->features;

	while (each->hooks != &windows_feature)
		each++;
	return each->state;
}
