#include "trace/kernel/lasting_probes.h"

#include "trace/binaries/bystanders.h"
#include "trace/kernel/process_map.h"
#include "util/clock.h"

/* The kernel runs every armed process's filter on each hit. */
#define MAX_ARMED 128
#define MAX_REMOVAL_NS (35 * NS_PER_MS) /* half of what the exit probes may bring it to */
/* More for a process that has some, or newcomers would take the place of each probe that rests. */
#define RETURN_NS (5 * NS_PER_MS)
/* Arming may take this part of a core, after a burst. */
#define REST_PER_WORK 50
#define BURST_NS (8 * MAX_REMOVAL_NS * REST_PER_WORK)
/* By then most forks that were only a step of `spawn` are gone. */
#define FORK_DELAY_NS (10 * NS_PER_MS)

#define FOR_EACH_PROGRAM(program) \
	for (enum probe_program program = 0; (program) < PROBE_PROGRAMS; (program)++)

struct binary_probes {
	struct probe_sites sites;
	struct probe_set *wide;	 /* in every process that maps the binary */
	struct probe_set *ahead; /* in the command, from before it runs */
	uint64_t wide_since_ns;
	char refusal[192]; /* why they cannot be had, or empty */
};

struct process_probes {
	struct probe_set *own[PROBE_PROGRAMS];
	bool missed[PROBE_PROGRAMS];
	uint16_t in_debt; /* as in struct process_entry */
	uint64_t due_ns;  /* when a fork is to get its own, or 0 */
};

struct lasting_probes {
	const struct trace *trace;
	size_t slot;
	struct probe_user users[PROBE_PROGRAMS];
	struct binary_probes binaries[MAX_BINARIES][PROBE_PROGRAMS];
	bool has_bystander[MAX_BINARIES];
	bool has_started;
	size_t armed;	     /* sets that can be paused */
	uint64_t dropped_ns; /* the last drop that it has made up for */
	uint64_t paid_ns;    /* until when the work of arming would have lasted, at its due pace */
	uint64_t next_ns;
};

struct lasting_probes *lasting_probes__new(const struct trace *trace)
{
	struct lasting_probes *all = xcalloc(1, sizeof(*all));

	all->trace = trace;
	all->slot = process_table__reserve(trace->processes, sizeof(struct process_probes));
	return all;
}

void lasting_probes__use(struct lasting_probes *all, enum probe_program program,
			 struct probe_user user)
{
	all->users[program] = user;
}

struct probe_sites *lasting_probes__sites(struct lasting_probes *all,
					  const struct known_binary *binary,
					  enum probe_program program)
{
	return &all->binaries[binary->id][program].sites;
}

static struct process_probes *state_of(const struct lasting_probes *all,
				       const struct ruby_process *process)
{
	return process__state(process, all->slot);
}

static bool is_wanted(const struct binary_probes *probes)
{
	return probes->sites.count && !probes->refusal[0];
}

struct probe_coverage lasting_probes__coverage(const struct lasting_probes *all,
					       const struct ruby_process *process,
					       enum probe_program program)
{
	const struct binary_probes *probes = &all->binaries[process->binary->id][program];

	return (struct probe_coverage){ is_wanted(probes), probes->wide,
					state_of(all, process)->missed[program], probes->refusal,
					all->dropped_ns };
}

static bool can_pause(const struct lasting_probes *all, enum probe_program program)
{
	return all->users[program].gap_ends;
}

static bool is_covered(const struct lasting_probes *all, const struct ruby_process *process,
		       enum probe_program program)
{
	return state_of(all, process)->own[program] ||
	       all->binaries[process->binary->id][program].wide;
}

static bool lacks(const struct lasting_probes *all, const struct ruby_process *process,
		  enum probe_program program)
{
	return !process->ended && is_wanted(&all->binaries[process->binary->id][program]) &&
	       !is_covered(all, process, program);
}

static bool is_in_debt(const struct lasting_probes *all, const struct ruby_process *process,
		       enum probe_program program)
{
	return state_of(all, process)->in_debt >> program & 1;
}

static bool lacks_pausable(const struct lasting_probes *all, const struct ruby_process *process)
{
	FOR_EACH_PROGRAM(program)
		if (can_pause(all, program) && lacks(all, process, program) &&
		    !is_in_debt(all, process, program))
			return true;
	return false;
}

void lasting_probes__miss(struct lasting_probes *all, struct ruby_process *process,
			  enum probe_program program)
{
	state_of(all, process)->missed[program] = true;
	if (process->event)
		all->users[program].describe(all->users[program].state, process);
}

static void begin_gap(struct lasting_probes *all, struct ruby_process *process,
		      enum probe_program program, enum probe_gap cause)
{
	if (all->users[program].gap_begins)
		all->users[program].gap_begins(all->users[program].state, process, cause);
}

/* The probes were not in a moment ago, and should be now. */
static void end_gap(struct lasting_probes *all, struct ruby_process *process,
		    enum probe_program program)
{
	bool is_in = is_covered(all, process, program);

	if (can_pause(all, program)) {
		if (is_in)
			all->users[program].gap_ends(all->users[program].state, process);
	} else if (all->trace->started && (!is_in || process__has_jit_code(process))) {
		lasting_probes__miss(all, process, program);
	}
}

static void disarm(struct lasting_probes *all, struct ruby_process *process,
		   enum probe_program program)
{
	struct probe_set **own = &state_of(all, process)->own[program];

	all->armed -= can_pause(all, program) && *own;
	probe_set__detach(own);
}

static void pause_probes(struct lasting_probes *all, struct ruby_process *process,
			 enum probe_program program)
{
	begin_gap(all, process, program, GAP_PAUSED);
	disarm(all, process, program);
}

/* Returns whether it had any to pause. */
static bool pause_all(struct lasting_probes *all, struct ruby_process *process)
{
	size_t before = all->armed;

	FOR_EACH_PROGRAM(program)
		if (can_pause(all, program) && state_of(all, process)->own[program])
			pause_probes(all, process, program);
	return all->armed != before;
}

void lasting_probes__take_debt(struct lasting_probes *all, struct ruby_process *process,
			       enum probe_program program)
{
	state_of(all, process)->in_debt |= 1U << program;
	pause_probes(all, process, program);
}

void lasting_probes__give_way(struct lasting_probes *all, struct ruby_process *process)
{
	FOR_EACH_PROGRAM(program)
		if (all->users[program].is_budgeted && state_of(all, process)->own[program])
			pause_probes(all, process, program);
}

void lasting_probes__lose_first_thread(struct lasting_probes *all, struct ruby_process *process)
{
	pause_all(all, process);
	FOR_EACH_PROGRAM(program) {
		if (!state_of(all, process)->own[program])
			continue;
		disarm(all, process, program);
		lasting_probes__miss(all, process, program);
	}
}

void lasting_probes__release(struct lasting_probes *all, struct ruby_process *process)
{
	FOR_EACH_PROGRAM(program)
		disarm(all, process, program);
}

static int attach(const struct lasting_probes *all, const struct known_binary *binary,
		  enum probe_program program, pid_t pid, struct probe_set **set)
{
	struct probe_request request = { .program = program,
					 .binary = binary,
					 .sites = &all->binaries[binary->id][program].sites,
					 .pid = pid,
					 .is_on_credit = all->users[program].is_budgeted };

	return probe_set__attach(set, all->trace->probes, &request);
}

static void arm(struct lasting_probes *all, struct ruby_process *process,
		enum probe_program program)
{
	uint64_t before = probes__removal_ns(all->trace->probes), now = clock__now();
	struct probe_set **own = &state_of(all, process)->own[program];

	if (process->lacks_first_thread)
		return;
	attach(all, process->binary, program, process->pid, own);
	all->armed += can_pause(all, program) && *own;
	all->paid_ns = (all->paid_ns > now ? all->paid_ns : now) +
		       2 * REST_PER_WORK * (probes__removal_ns(all->trace->probes) - before);
}

/* One process may always have all of its probes, however slow the host is at placing them. */
static bool has_room(const struct lasting_probes *all, const struct ruby_process *process)
{
	size_t own = 0;

	FOR_EACH_PROGRAM(program)
		own += can_pause(all, program) && state_of(all, process)->own[program];
	return all->armed == own ||
	       (all->armed < MAX_ARMED &&
		probes__removal_ns(all->trace->probes) < MAX_REMOVAL_NS + (own ? RETURN_NS : 0));
}

/* Until the start, it is not known how many processes there are. */
static bool may_take_room(const struct lasting_probes *all, const struct ruby_process *process)
{
	const struct process_probes *state = state_of(all, process);

	return all->has_started && !process->lacks_first_thread && !state->due_ns &&
	       !known_binary__is_crowded(process->binary) && all->paid_ns < clock__now() + BURST_NS;
}

static void arm_what_fits(struct lasting_probes *all, struct ruby_process *process)
{
	FOR_EACH_PROGRAM(program) {
		if (!lacks(all, process, program) || is_in_debt(all, process, program) ||
		    (all->users[program].is_budgeted &&
		     (!may_take_room(all, process) || !has_room(all, process))))
			continue;
		arm(all, process, program);
		end_gap(all, process, program);
	}
}

static bool wants_wide(const struct lasting_probes *all, const struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program)
		if (is_wanted(&all->binaries[binary->id][program]) &&
		    !all->users[program].is_budgeted)
			return !all->has_bystander[binary->id];
	return false;
}

static void arm_wide(struct lasting_probes *all, const struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program) {
		struct binary_probes *probes = &all->binaries[binary->id][program];
		int status;

		if (!is_wanted(probes))
			continue;
		if (all->users[program].is_budgeted || all->has_bystander[binary->id]) {
			snprintf(probes->refusal, sizeof(probes->refusal), "%s",
				 all->trace->no_probes_reason ?: "");
			continue;
		}
		status = attach(all, binary, program, 0, &probes->wide);
		if (status)
			snprintf(probes->refusal, sizeof(probes->refusal),
				 "the kernel refused the probes (%s)", strerror(-status));
		probes->wide_since_ns = clock__now();
	}
}

void lasting_probes__add_binary(struct lasting_probes *all, const struct known_binary *binary)
{
	pid_t command = all->trace->started ? 0 : all->trace->options.command_pid;

	if (wants_wide(all, binary))
		all->has_bystander[binary->id] =
			bystanders__count(all->trace, binary, EVERY_PROCESS, 1);
	arm_wide(all, binary);
	FOR_EACH_PROGRAM(program) {
		struct binary_probes *probes = &all->binaries[binary->id][program];

		if (command && is_wanted(probes) && !probes->wide)
			attach(all, binary, program, command, &probes->ahead);
	}
}

static void release_binary(struct lasting_probes *all, const struct known_binary *binary)
{
	FOR_EACH_PROGRAM(program) {
		probe_set__detach(&all->binaries[binary->id][program].wide);
		probe_set__detach(&all->binaries[binary->id][program].ahead);
	}
}

void lasting_probes__remove_binary(struct lasting_probes *all, const struct known_binary *binary)
{
	FOR_EACH_TRACED(process, all->trace)
		if (process->binary == binary)
			lasting_probes__release(all, process);
	release_binary(all, binary);
	FOR_EACH_PROGRAM(program)
		all->binaries[binary->id][program].sites.count = 0;
	if (binary->id != STAND_IN_ID)
		probes__forget_file(all->trace->probes, binary->id);
}

void lasting_probes__forget_binary(struct lasting_probes *all, const struct known_binary *binary)
{
	memset(all->binaries[binary->id], 0, sizeof(all->binaries[binary->id]));
	all->has_bystander[binary->id] = false;
}

void lasting_probes__spare_bystander(struct lasting_probes *all, const struct known_binary *binary)
{
	if (!binary || !wants_wide(all, binary))
		return;
	all->has_bystander[binary->id] = true;
	FOR_EACH_PROGRAM(program) {
		if (!all->binaries[binary->id][program].wide)
			continue;
		FOR_EACH_TRACED(process, all->trace) {
			if (process->binary != binary || process->ended)
				continue;
			arm(all, process, program);
			if (state_of(all, process)->own[program])
				continue;
			begin_gap(all, process, program, GAP_REFUSED);
			lasting_probes__miss(all, process, program);
		}
		probe_set__detach(&all->binaries[binary->id][program].wide);
	}
}

void lasting_probes__check_bystander(struct lasting_probes *all, pid_t pid)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(all->trace->catalog, i)); i++)
		if (wants_wide(all, binary) && bystanders__count(all->trace, binary, pid, 1))
			lasting_probes__spare_bystander(all, binary);
}

/* The command keeps the probes of the Ruby that it turned out to run, and loses the others. */
static void take_ahead(struct lasting_probes *all, struct ruby_process *process)
{
	struct known_binary *binary;

	FOR_EACH_PROGRAM(program) {
		struct probe_set **ahead = &all->binaries[process->binary->id][program].ahead;

		all->armed += can_pause(all, program) && *ahead;
		state_of(all, process)->own[program] = *ahead;
		*ahead = NULL;
	}
	for (size_t i = 0; (binary = catalog__at(all->trace->catalog, i)); i++)
		FOR_EACH_PROGRAM(program)
			probe_set__detach(&all->binaries[binary->id][program].ahead);
}

void lasting_probes__add_process(struct lasting_probes *all, struct ruby_process *process)
{
	if (process->pid == all->trace->options.command_pid)
		take_ahead(all, process);
	FOR_EACH_PROGRAM(program) {
		const struct binary_probes *probes = &all->binaries[process->binary->id][program];
		bool came_first = probes->wide && process->since_ns < probes->wide_since_ns;

		if (came_first || lacks(all, process, program))
			begin_gap(all, process, program, GAP_AT_START);
		if (came_first)
			end_gap(all, process, program);
	}
	if (process->parent && lacks_pausable(all, process)) {
		state_of(all, process)->due_ns = process->since_ns + FORK_DELAY_NS;
		all->next_ns = clock__earlier(all->next_ns, process->since_ns + FORK_DELAY_NS);
	}
	arm_what_fits(all, process);
	CALL_FEATURES(all->trace, arm, process);
}

void lasting_probes__start(struct lasting_probes *all)
{
	all->has_started = true;
	FOR_EACH_TRACED(process, all->trace)
		if (process->jit.jit)
			arm_what_fits(all, process);
	FOR_EACH_TRACED(process, all->trace) {
		arm_what_fits(all, process);
		CALL_FEATURES(all->trace, process_read, process);
	}
}

static void make_up_for_drop(struct lasting_probes *all)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(all->trace->catalog, i)); i++) {
		release_binary(all, binary);
		arm_wide(all, binary);
	}
	FOR_EACH_TRACED(process, all->trace) {
		lasting_probes__release(all, process);
		if (process->ended && process->end.time_ns < all->dropped_ns)
			continue;
		FOR_EACH_PROGRAM(program)
			begin_gap(all, process, program, GAP_DROPPED);
		FOR_EACH_PROGRAM(program)
			if (is_wanted(&all->binaries[process->binary->id][program]) &&
			    !lacks(all, process, program))
				end_gap(all, process, program);
		arm_what_fits(all, process);
	}
}

/*
 * A fork has its parent's breakpoints, which trap with nothing to count their cost. They go when
 * the parent's do.
 */
static void arm_fork(struct lasting_probes *all, struct ruby_process *fork)
{
	struct ruby_process *parent = process_table__find(all->trace->processes, fork->parent);

	state_of(all, fork)->due_ns = 0;
	arm_what_fits(all, fork);
	if (parent && lacks_pausable(all, fork))
		pause_all(all, parent);
	if (!fork->ended)
		CALL_FEATURES(all->trace, arm, fork);
}

uint64_t lasting_probes__next_ns(const struct lasting_probes *all)
{
	return all->next_ns;
}

void lasting_probes__update(struct lasting_probes *all)
{
	uint64_t now = clock__now(), dropped_ns = all->trace->shared->dropped_ns;

	if (dropped_ns != all->dropped_ns) {
		all->dropped_ns = dropped_ns;
		make_up_for_drop(all);
	}
	if (now < all->next_ns)
		return;
	all->next_ns = UINT64_MAX;
	FOR_EACH_TRACED(process, all->trace) {
		uint64_t due_ns = state_of(all, process)->due_ns;

		if (due_ns > now)
			all->next_ns = clock__earlier(all->next_ns, due_ns);
		else if (due_ns)
			arm_fork(all, process);
	}
}

void lasting_probes__review(struct lasting_probes *all)
{
	struct ruby_process *idle = all->trace->processes->first;

	FOR_EACH_TRACED(process, all->trace) {
		struct process_probes *state = state_of(all, process);
		struct process_entry entry;

		if (!process->activity || process->ended)
			continue;
		if (state->in_debt &&
		    process_map__find(all->trace->bpf, process->pid, process->id, &entry))
			state->in_debt = entry.in_debt;
		if (!lacks_pausable(all, process) || !may_take_room(all, process))
			continue;
		/* It gets the room of the next idle process that has probes. */
		if (process__is_busy(process) && !has_room(all, process))
			while (idle && (process__is_busy(idle) || !pause_all(all, idle)))
				idle = idle->hh.next;
		arm_what_fits(all, process);
	}
}

void lasting_probes__carry_over(struct lasting_probes *all, struct ruby_process *process)
{
	FOR_EACH_PROGRAM(program)
		if (is_covered(all, process, program) || can_pause(all, program))
			state_of(all, process)->missed[program] = false;
}
