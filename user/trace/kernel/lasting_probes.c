#include <bpf/bpf.h>
#include <errno.h>

#include "trace/kernel/probes.h"
#include "trace/session.h"
#include "util/clock.h"

/* The kernel runs every armed process's filter on each hit. */
#define MAX_ARMED 128
#define MAX_REMOVAL_NS (35 * NS_PER_MS) /* half of what the exit probes may bring it to */
/* Arming may take this part of a core, after a burst. */
#define REST_PER_WORK 50
#define BURST_NS (8 * MAX_REMOVAL_NS * REST_PER_WORK)
/* By then most forks that were only a step of `spawn` are gone. */
#define FORK_DELAY_NS (10 * NS_PER_MS)
#define UNKNOWN COUNTER_NOT_KEPT

#define FOR_EACH_PROGRAM(program) \
	for (enum probe_program program = 0; (program) < PROBE_PROGRAMS; (program)++)

/* Such probes are outside the budget, and must see all or say that they have not. */
static bool is_exact(const struct tracer *tracer, enum probe_program program)
{
	return program != PROGRAM_JIT_EVENT || tracer->options.exits == EXITS_EXACT;
}

static int attach(const struct tracer *tracer, const struct known_binary *binary,
		  enum probe_program program, pid_t pid, struct probe_set **set)
{
	struct probe_request request = { .program = program,
					 .binary = binary,
					 .sites = &binary->standing[program].sites,
					 .pid = pid,
					 .is_on_credit = !is_exact(tracer, program) };

	return probe_set__attach(set, tracer->programs.probes, &request);
}

static bool is_wanted(const struct known_binary *binary, enum probe_program program)
{
	return binary->standing[program].sites.count && !binary->standing[program].refusal[0];
}

static bool is_covered(const struct process *process, enum probe_program program)
{
	return process->standing.own[program] || process->binary->standing[program].wide;
}

static bool lacks(const struct process *process, enum probe_program program)
{
	return !process->ended && is_wanted(process->binary, program) &&
	       !is_covered(process, program);
}

static void describe(struct tracer *tracer, const struct process *process,
		     enum probe_program program)
{
	static void (*const describers[])(struct tracer *, const struct process *) = {
		[PROGRAM_JIT_EVENT] = invalidation_probes__describe,
		[PROGRAM_JIT_RETURN] = exit_probes__describe,
		[PROGRAM_COMPILE] = compile_probes__describe,
	};

	if (process->event)
		describers[program](tracer, process);
}

static void miss(struct tracer *tracer, struct process *process, enum probe_program program)
{
	process->standing.missed[program] = true;
	describe(tracer, process, program);
}

/* YJIT counts them, and ZJIT times them. */
static uint64_t invalidated_in(const struct process *process, const uint64_t *values)
{
	return process__counter(process, values,
				process->jit.jit == JIT_ZJIT ? "invalidation_time_ns"
							     : "invalidation_count");
}

static uint64_t invalidated_so_far(const struct process *process)
{
	if (process->jit_read && !process->jit.jit)
		return 0;
	return process->ended && !process->readings.at_exit
		       ? UNKNOWN
		       : invalidated_in(process, process->readings.values);
}

void standing__check(struct tracer *tracer, struct process *process)
{
	struct standing *state = &process->standing;
	uint64_t before = state->invalidated;
	bool is_news = !state->was_unwatched;

	if (!state->is_unwatched)
		return;
	state->invalidated = invalidated_so_far(process);
	if (!tracer->started || (process->jit_read && !process->jit.jit) ||
	    (state->invalidated != UNKNOWN &&
	     !process__counter(process, process->readings.values, "compiled_iseq_count")))
		return;
	state->was_unwatched = true;
	if (before == UNKNOWN || before != state->invalidated)
		miss(tracer, process, PROGRAM_JIT_EVENT);
	else if (is_news)
		describe(tracer, process, PROGRAM_JIT_EVENT);
}

/* The probes are in now, and were not a moment ago. */
static void close_gap(struct tracer *tracer, struct process *process, enum probe_program program)
{
	if (program != PROGRAM_JIT_EVENT) {
		if (tracer->started &&
		    (!is_covered(process, program) || process__has_jit_code(process)))
			miss(tracer, process, program);
	} else if (is_covered(process, program)) {
		process__read_jit(process);
		standing__check(tracer, process);
		process->standing.is_unwatched = false;
	}
}

static void disarm(struct tracer *tracer, struct process *process, enum probe_program program)
{
	tracer->standings.armed -= program == PROGRAM_JIT_EVENT && process->standing.own[program];
	probe_set__detach(&process->standing.own[program]);
}

static void stop_watching(struct tracer *tracer, struct process *process)
{
	process__read_jit(process);
	process->standing.invalidated = invalidated_so_far(process);
	process->standing.is_unwatched = true;
	disarm(tracer, process, PROGRAM_JIT_EVENT);
}

void standing__give_way(struct tracer *tracer, struct process *process)
{
	if (process->standing.own[PROGRAM_JIT_EVENT] && !is_exact(tracer, PROGRAM_JIT_EVENT))
		stop_watching(tracer, process);
}

void standing__lose_first_thread(struct tracer *tracer, struct process *process)
{
	process->lacks_first_thread = true;
	windows__disarm(tracer, process, FIRST_THREAD_ENDED);
	if (tracer->options.exits == EXITS_AUTO)
		miss(tracer, process, PROGRAM_JIT_RETURN);
	FOR_EACH_PROGRAM(program)
	{
		if (!process->standing.own[program])
			continue;
		if (program == PROGRAM_JIT_EVENT) {
			stop_watching(tracer, process);
		} else {
			disarm(tracer, process, program);
			miss(tracer, process, program);
		}
	}
}

static void arm(struct tracer *tracer, struct process *process, enum probe_program program)
{
	struct standings *all = &tracer->standings;
	uint64_t before = probes__removal_ns(tracer->programs.probes), now = clock__now();

	if (process->lacks_first_thread)
		return;
	attach(tracer, process->binary, program, process->pid, &process->standing.own[program]);
	all->armed += program == PROGRAM_JIT_EVENT && process->standing.own[program];
	all->paid_ns = (all->paid_ns > now ? all->paid_ns : now) +
		       2 * REST_PER_WORK * (probes__removal_ns(tracer->programs.probes) - before);
}

static bool keeps_pace(const struct tracer *tracer)
{
	return tracer->standings.paid_ns < clock__now() + BURST_NS;
}

static bool has_room(const struct tracer *tracer)
{
	return !tracer->standings.armed ||
	       (tracer->standings.armed < MAX_ARMED &&
		probes__removal_ns(tracer->programs.probes) < MAX_REMOVAL_NS);
}

/* Until the start, it is not known how many processes there are. */
static bool may_take_room(const struct tracer *tracer, const struct process *process)
{
	return tracer->standings.has_started && !process->standing.is_in_debt &&
	       !process->lacks_first_thread && !process->standing.due_ns &&
	       !crowds__leave_no_room(process->binary) && keeps_pace(tracer);
}

static void arm_what_fits(struct tracer *tracer, struct process *process)
{
	FOR_EACH_PROGRAM(program)
	{
		if (!lacks(process, program) ||
		    (!is_exact(tracer, program) &&
		     (!may_take_room(tracer, process) || !has_room(tracer))))
			continue;
		arm(tracer, process, program);
		close_gap(tracer, process, program);
	}
}

static void refuse(struct standing_probes *probes, const char *reason, int status)
{
	if (status)
		snprintf(probes->refusal, sizeof(probes->refusal),
			 "the kernel refused the probes (%s)", strerror(-status));
	else if (reason)
		snprintf(probes->refusal, sizeof(probes->refusal), "%s", reason);
}

static void arm_wide(const struct tracer *tracer, struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program)
	{
		struct standing_probes *probes = &binary->standing[program];

		if (!is_wanted(binary, program))
			continue;
		if (!is_exact(tracer, program) || binary->has_bystander) {
			refuse(probes, tracer->windows.unavailable, 0);
			continue;
		}
		refuse(probes, NULL, attach(tracer, binary, program, 0, &probes->wide));
		probes->wide_since_ns = clock__now();
	}
}

static bool wants_wide(const struct tracer *tracer, const struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program)
	if (is_wanted(binary, program) && is_exact(tracer, program))
		return !binary->has_bystander;
	return false;
}

void standing__add_binary(struct tracer *tracer, struct known_binary *binary)
{
	pid_t command = tracer->started ? 0 : tracer->options.command_pid;

	if (wants_wide(tracer, binary))
		binary->has_bystander = bystanders__count(tracer, binary, 1);
	arm_wide(tracer, binary);
	FOR_EACH_PROGRAM(program)
	if (command && is_wanted(binary, program) && !binary->standing[program].wide)
		attach(tracer, binary, program, command, &binary->standing[program].ahead);
}

static void release_binary(struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program)
	{
		probe_set__detach(&binary->standing[program].wide);
		probe_set__detach(&binary->standing[program].ahead);
	}
}

void standing__release(struct tracer *tracer, struct process *process)
{
	FOR_EACH_PROGRAM(program)
	disarm(tracer, process, program);
}

void standing__remove_binary(struct tracer *tracer, struct known_binary *binary)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (process->binary == binary)
			standing__release(tracer, process);
	release_binary(binary);
	FOR_EACH_PROGRAM(program)
	binary->standing[program].sites.count = 0;
	if (binary->id < MAX_BINARIES - 1)
		probes__forget_file(tracer->programs.probes, binary->id);
}

void standing__spare_bystander(struct tracer *tracer, struct known_binary *binary)
{
	if (!binary || !wants_wide(tracer, binary))
		return;
	binary->has_bystander = true;
	FOR_EACH_PROGRAM(program)
	{
		if (!binary->standing[program].wide)
			continue;
		for (struct process *process = tracer->processes; process;
		     process = process->hh.next) {
			if (process->binary != binary || process->ended)
				continue;
			arm(tracer, process, program);
			if (process->standing.own[program])
				continue;
			process->standing.is_unwatched |= program == PROGRAM_JIT_EVENT;
			miss(tracer, process, program);
		}
		probe_set__detach(&binary->standing[program].wide);
	}
}

void standing__check_bystander(struct tracer *tracer, pid_t pid)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		if (wants_wide(tracer, binary) && bystanders__is_one(tracer, binary, pid))
			standing__spare_bystander(tracer, binary);
}

static void take_ahead(struct tracer *tracer, struct process *process)
{
	struct known_binary *binary;

	FOR_EACH_PROGRAM(program)
	{
		process->standing.own[program] = process->binary->standing[program].ahead;
		process->binary->standing[program].ahead = NULL;
	}
	tracer->standings.armed += process->standing.own[PROGRAM_JIT_EVENT] != NULL;
	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		FOR_EACH_PROGRAM(program)
	probe_set__detach(&binary->standing[program].ahead);
}

void standing__follow(struct tracer *tracer, struct process *process)
{
	struct standing *state = &process->standing;

	if (process->pid == tracer->options.command_pid)
		take_ahead(tracer, process);
	state->invalidated = process->parent ? UNKNOWN : 0;
	state->is_unwatched = lacks(process, PROGRAM_JIT_EVENT);
	FOR_EACH_PROGRAM(program)
	{
		const struct standing_probes *probes = &process->binary->standing[program];

		if (probes->wide && process->since_ns < probes->wide_since_ns) {
			state->is_unwatched |= program == PROGRAM_JIT_EVENT;
			close_gap(tracer, process, program);
		}
	}
	if (process->parent && state->is_unwatched) {
		state->due_ns = process->since_ns + FORK_DELAY_NS;
		tracer->standings.next_ns =
			clock__earlier(tracer->standings.next_ns, state->due_ns);
	}
	arm_what_fits(tracer, process);
}

void standing__take_inherited(struct process *process)
{
	const struct readings *readings = &process->readings;

	if (process->standing.is_unwatched)
		process->standing.invalidated =
			readings->off_at_fork ? 0 : invalidated_in(process, readings->inherited);
}

void standing__take_debt(struct tracer *tracer, struct process *process)
{
	process->standing.is_in_debt = true;
	stop_watching(tracer, process);
	process->standing.was_unwatched = true;
	miss(tracer, process, PROGRAM_JIT_EVENT);
}

void standing__start(struct tracer *tracer)
{
	tracer->standings.has_started = true;
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (process->jit.jit)
			arm_what_fits(tracer, process);
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		arm_what_fits(tracer, process);
		standing__check(tracer, process);
	}
}

static void make_up_for_drop(struct tracer *tracer)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++) {
		release_binary(binary);
		arm_wide(tracer, binary);
	}
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		standing__release(tracer, process);
		if (process->ended && process->end.time_ns < tracer->standings.dropped_ns)
			continue;
		if (is_wanted(process->binary, PROGRAM_JIT_RETURN) &&
		    process__has_jit_code(process))
			exit_probes__interrupt(tracer, process, tracer->standings.dropped_ns);
		process->standing.is_unwatched = is_wanted(process->binary, PROGRAM_JIT_EVENT);
		process->standing.invalidated = UNKNOWN;
		FOR_EACH_PROGRAM(program)
		if (is_wanted(process->binary, program) && !lacks(process, program))
			close_gap(tracer, process, program);
		arm_what_fits(tracer, process);
	}
}

/*
 * A fork has its parent's breakpoints, which trap with nothing to count their cost. They go when
 * the parent's do.
 */
static void arm_fork(struct tracer *tracer, struct process *fork)
{
	struct process *parent = roster__find(tracer, fork->parent);

	fork->standing.due_ns = 0;
	arm_what_fits(tracer, fork);
	if (lacks(fork, PROGRAM_JIT_EVENT) && parent && parent->standing.own[PROGRAM_JIT_EVENT])
		stop_watching(tracer, parent);
	if (!fork->ended)
		windows__follow(tracer, fork, false);
}

void standing__update(struct tracer *tracer)
{
	struct standings *all = &tracer->standings;
	uint64_t now = clock__now(), dropped_ns = tracer->programs.shared->dropped_ns;

	if (dropped_ns != all->dropped_ns) {
		all->dropped_ns = dropped_ns;
		make_up_for_drop(tracer);
	}
	if (now < all->next_ns)
		return;
	all->next_ns = UINT64_MAX;
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->standing.due_ns > now)
			all->next_ns = clock__earlier(all->next_ns, process->standing.due_ns);
		else if (process->standing.due_ns)
			arm_fork(tracer, process);
	}
}

/* The exit probes lose only what was earned by running: see bpf/core/debts.h. */
static void settle(struct tracer *tracer, struct process *process)
{
	struct standing *state = &process->standing;
	uint64_t spent_ns = 0, cpu_ns = process->windowed.cpu_ns, most_ns;
	struct process_entry entry;

	if (bpf_map_lookup_elem(tracer->programs.maps.processes, &process->pid, &entry) ||
	    entry.id != process->id)
		return;
	state->is_in_debt &= entry.is_in_debt != 0;
	for (int kind = 0; kind < DEBT_COUNT; kind++)
		spent_ns += entry.debts[kind].spent_ns;
	most_ns = (uint64_t)((double)(cpu_ns - state->charged_cpu_ns) * tracer->options.budget *
			     (INVALIDATIONS_PART + WAITS_PART));
	windows__charge(process, clock__earlier(spent_ns - state->charged_ns, most_ns));
	state->charged_ns = spent_ns;
	state->charged_cpu_ns = cpu_ns;
}

/* Being announced counts for one. */
static bool is_busy(const struct process *process)
{
	return process->activity > 1;
}

static struct process *next_idle(struct process *process)
{
	while (process && (is_busy(process) || !process->standing.own[PROGRAM_JIT_EVENT]))
		process = process->hh.next;
	return process;
}

void standing__review(struct tracer *tracer)
{
	struct process *idle = tracer->processes;

	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (!process->activity || process->ended)
			continue;
		settle(tracer, process);
		if (!lacks(process, PROGRAM_JIT_EVENT) || !may_take_room(tracer, process))
			continue;
		if (is_busy(process) && !has_room(tracer) && (idle = next_idle(idle)))
			stop_watching(tracer, idle);
		arm_what_fits(tracer, process);
	}
}

void standing__carry_over(struct process *process)
{
	FOR_EACH_PROGRAM(program)
	if (is_covered(process, program) || program == PROGRAM_JIT_EVENT)
		process->standing.missed[program] = false;
	process->standing.was_unwatched &= process->standing.is_unwatched;
}
