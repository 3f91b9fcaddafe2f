#include "analysis/jit/jit_stats.h"

#include <stdlib.h>

#include "profile/jit_counters.h"

#define NEEDS_FLAG(what) what " is only kept with --yjit-stats"

/* One process's counter, on its way into the sum. */
struct counter_part {
	struct jit_counter counter;
	uint32_t name;
};

struct counter_parts {
	struct counter_part *items;
	size_t count, capacity;
	size_t with_exits; /* the processes that count exits by instruction */
};

static bool is_cleared(const struct process *process, const char *name)
{
	return process->readings.was_reset && jit_counters__is_resettable(name);
}

static struct counter_part part_of(const struct profile *profile, const struct process *process,
				   const struct counter *counter)
{
	const char *name = profile__name(profile, counter->name);
	struct counter_part part = { { .name = name, .value = counter->last }, counter->name };
	bool from_zero = (process->from_birth && !process->forked) ||
			 (process->jit_seen_off && !jit_counters__runs_without_jit(name));
	bool from_first = counter->in_first_reading && process->readings.count > 1 &&
			  !process->jit_seen_off &&
			  (!process->forked || process->readings.from_fork);
	bool is_known;

	if (!from_zero && !from_first)
		return part;
	is_known = !__builtin_sub_overflow(counter->last, from_zero ? 0 : counter->first,
					   &part.counter.change);
	/* What it gained between the last reading and a reset is lost. */
	if (is_cleared(process, name))
		part.counter.is_bound =
			is_known &&
			!__builtin_add_overflow(part.counter.change, counter->cleared,
						&part.counter.change) &&
			part.counter.change >= 0 && !jit_counters__runs_without_jit(name);
	else
		part.counter.has_change = is_known;
	return part;
}

int64_t jit_stats__own_side_exits(const struct profile *profile, const struct process *process)
{
	const struct counter *sum = &process->readings.side_exits;
	struct jit_counter counter = part_of(profile, process, sum).counter;

	if (!sum->name || sum->withdrawn || !counter.has_change || profile->some_threads ||
	    (process->ended && !process->readings.at_exit))
		return -1;
	return counter.change;
}

/* Takes what a fork inherited out of its part. False if that is not known. */
static bool keep_own_share(struct counter_part *part, const struct process *fork,
			   const struct counter *counter)
{
	if (is_cleared(fork, part->counter.name) || !fork->readings.from_fork)
		return !jit_counters__runs_without_jit(part->counter.name);
	part->counter.value = counter->last > counter->first ? counter->last - counter->first : 0;
	return counter->in_first_reading;
}

static void add_parts(struct counter_parts *parts, const struct profile *profile,
		      const struct process *process, bool with_parent, bool is_continued)
{
	bool has_exits = false;

	for (size_t i = 0; i < process->readings.counter_count; i++) {
		const struct counter *counter = &process->readings.counters[i];
		struct counter_part part = part_of(profile, process, counter);

		if (counter->withdrawn || (with_parent && !keep_own_share(&part, process, counter)))
			continue;
		/* The later reading holds this one: only the change is this recording's own. */
		if (is_continued)
			part.counter.value = 0;
		has_exits |= jit_counters__counts_side_exits(part.counter.name);
		ARRAY_PUSH(parts->items, parts->count, parts->capacity, part);
	}
	parts->with_exits += has_exits;
}

/* A part starts with its counter, so this orders both. */
static int by_name(const void *left, const void *right)
{
	const struct jit_counter *a = left, *b = right;

	return strcmp(a->name, b->name);
}

/* Sums the parts of one name into the first. False if the value overflows. */
static bool sum_parts(struct counter_part *parts, size_t count)
{
	struct jit_counter *sum = &parts[0].counter;

	for (size_t i = 1; i < count; i++) {
		const struct jit_counter *counter = &parts[i].counter;
		bool is_bounded;

		if (__builtin_add_overflow(sum->value, counter->value, &sum->value))
			return false;
		is_bounded = (sum->has_change || sum->is_bound) &&
			     (counter->has_change || counter->is_bound) &&
			     !__builtin_add_overflow(sum->change, counter->change, &sum->change);
		sum->has_change &= counter->has_change && is_bounded;
		sum->is_bound = is_bounded && !sum->has_change;
	}
	return true;
}

/* Returns whether `stats->exits` holds every process's exits. */
static bool merge(struct jit_stats *stats, struct counter_parts *parts)
{
	bool exits_known = parts->with_exits == stats->processes;

	SORT(parts->items, parts->count, by_name);
	for (size_t first = 0, end = 0; first < parts->count; first = end) {
		struct counter_part *part = &parts->items[first];
		bool summed;

		while (end < parts->count && parts->items[end].name == part->name)
			end++;
		summed = sum_parts(part, end - first);
		if (summed && end - first == stats->processes)
			ARRAY_PUSH(stats->counters, stats->count, stats->capacity, part->counter);
		/* An instruction that one process's Ruby lacks counts as 0 for it. */
		if (!jit_counters__counts_side_exits(part->counter.name))
			continue;
		if (!summed || part->counter.value > UINT64_MAX - stats->exits.total)
			exits_known = false;
		else if (part->counter.value)
			TALLY_ADD(&stats->exits, part->counter.value, part->name);
	}
	tally__rank(&stats->exits);
	return exits_known;
}

const struct jit_counter *jit_stats__find(const struct jit_stats *stats, const char *name)
{
	struct jit_counter key = { .name = name };

	return stats->count ? bsearch(&key, stats->counters, stats->count, sizeof(key), by_name)
			    : NULL;
}

static struct jit_figure known(long double value)
{
	return (struct jit_figure){ .value = value };
}

static struct jit_figure unknown(const char *reason)
{
	return (struct jit_figure){ .reason = reason };
}

static struct jit_figure input(const struct jit_stats *stats, const char *name,
			       const char *if_missing)
{
	const struct jit_counter *counter = jit_stats__find(stats, name);

	return counter ? known(counter->value) : unknown(if_missing);
}

/* a + sign * b */
static struct jit_figure plus(struct jit_figure a, int sign, struct jit_figure b)
{
	if (a.reason || b.reason)
		return a.reason ? a : b;
	a.value += sign * b.value;
	return a.value < 0 ? unknown("the counters contradict each other") : a;
}

static struct jit_figure ratio(int scale, struct jit_figure a, struct jit_figure b,
			       const char *if_zero)
{
	if (a.reason || b.reason)
		return a.reason ? a : b;
	return b.value > 0 ? known(scale * a.value / b.value) : unknown(if_zero);
}

static struct jit_figure interpreted_insns(const struct jit_stats *stats, const char *name,
					   const char *reason)
{
	struct jit_figure insns = input(stats, name, reason);

	if (insns.value > 0 && stats->was_reset)
		return unknown(RESET_REASON ", which clears only the JIT's count of instructions");
	/* Every program starts in the interpreter: taking 0 for a count would give a false 100%. */
	return insns.value > 0 ? insns : unknown(reason);
}

#define INTERPRETED_INSNS(stats, name) \
	interpreted_insns(stats, name, "this build of Ruby does not keep " name)

static void derive_for_yjit(struct jit_stats *stats)
{
	struct jit_figure *derived = stats->derived, side = derived[STAT_SIDE_EXITS_TOTAL];
	struct jit_figure retired =
		plus(input(stats, "yjit_insns_count", NEEDS_FLAG("yjit_insns_count")), -1, side);

	derived[STAT_TOTAL_EXITS] = plus(
		side, 1, input(stats, "leave_interp_return", NEEDS_FLAG("leave_interp_return")));
	derived[STAT_RATIO_IN_YJIT] =
		ratio(100, retired, plus(retired, 1, INTERPRETED_INSNS(stats, "vm_insns_count")),
		      "nothing has run");
	derived[STAT_AVG_LEN_IN_YJIT] =
		ratio(1, retired, derived[STAT_TOTAL_EXITS], "JIT code has never exited");
	derived[STAT_INVALIDATION_RATIO] = ratio(
		100,
		input(stats, "invalidation_count", "the process does not keep invalidation_count"),
		input(stats, "compiled_block_count",
		      "the process does not keep compiled_block_count"),
		"no block has been compiled");
}

static void derive_for_zjit(struct jit_stats *stats)
{
	struct jit_figure compiled =
		input(stats, "zjit_insn_count", "zjit_insn_count is only kept with --zjit-stats");

	stats->derived[STAT_RATIO_IN_ZJIT] =
		ratio(100, compiled, plus(compiled, 1, INTERPRETED_INSNS(stats, "vm_insn_count")),
		      "nothing has run");
}

static void describe(struct jit_stats *stats)
{
#define AS_DESCRIPTION(NAME, key, whole, jits) { key, whole, jits },
	static const struct {
		const char *name;
		bool whole;
		unsigned int jits;
	} descriptions[] = { DERIVED_STATS(AS_DESCRIPTION) };

	for (size_t i = 0; i < DERIVED_STAT_COUNT; i++) {
		stats->derived[i].name = descriptions[i].name;
		stats->derived[i].whole = descriptions[i].whole;
		stats->derived[i].applies = descriptions[i].jits & stats->jits;
	}
}

static void derive(struct jit_stats *stats, const struct process_list *processes, bool exits_known)
{
	struct jit_figure *derived = stats->derived;

	if (stats->jits == RUNS_EITHER)
		derived[STAT_SIDE_EXITS_TOTAL] = unknown("YJIT and ZJIT count exits differently");
	else if (exits_known)
		derived[STAT_SIDE_EXITS_TOTAL] = known(stats->exits.total);
	else if (stats->jits == RUNS_ZJIT)
		derived[STAT_SIDE_EXITS_TOTAL] = unknown("exit_* is only kept with --zjit-stats");
	else
		derived[STAT_SIDE_EXITS_TOTAL] = unknown(NEEDS_FLAG("exit_*"));
	derive_for_yjit(stats);
	derive_for_zjit(stats);
	derived[STAT_SAMPLED_RATIO_IN_JIT] =
		ratio(100, known(process_list__samples_in(processes, PLACE_JIT)),
		      known(process_list__total(processes, COUNTED_SAMPLES)), "no samples");
	derived[STAT_COMPILE_TIME_MS] =
		input(stats, "compile_time_ns", "the process does not keep compile_time_ns");
	derived[STAT_COMPILE_TIME_MS].value /= NS_PER_MS;
	describe(stats);
}

static unsigned int jits_of(const struct process_list *processes)
{
	unsigned int jits = 0;

	FOR_EACH_PROCESS(process, processes)
		if (process->jit[0])
			jits |= process__runs_zjit(process) ? RUNS_ZJIT : RUNS_YJIT;
	return jits ?: RUNS_YJIT;
}

/* Which of the profile's processes are in the list and were read, by index; NULL for only one. */
static bool *mark_read(const struct profile *profile, const struct process_list *processes)
{
	bool *read = processes->count > 1 ? xcalloc(profile->process_count, sizeof(*read)) : NULL;

	for (size_t i = 0; read && i < processes->count; i++)
		read[processes->items[i] - profile->processes] =
			processes->items[i]->readings.count;
	return read;
}

static bool is_read_again(const struct profile *profile, const struct process *process,
			  const bool *read)
{
	while (read && process->continuation != UNKNOWN_PROCESS) {
		if (read[process->continuation])
			return true;
		process = &profile->processes[process->continuation];
	}
	return false;
}

struct jit_stats jit_stats__of(const struct profile *profile, const struct process_list *processes)
{
	struct jit_stats stats = { .at_exit = true, .jits = jits_of(processes) };
	__cleanup(cleanup_free) bool *read = mark_read(profile, processes);
	struct counter_parts parts = { 0 };
	bool may_have_jit = false;

	FOR_EACH_PROCESS(process, processes) {
		bool with_parent = read && process->forked && read[process->parent];

		may_have_jit |= process->jit[0] || !process->jit_told;
		if (!process->readings.count)
			continue;
		/* Its own counts cannot be told from those that it inherited. */
		if (with_parent && !process->readings.from_fork && !process->jit_seen_off)
			continue;
		stats.processes++;
		stats.was_reset |= process->readings.was_reset;
		stats.at_exit &= process->readings.at_exit;
		add_parts(&parts, profile, process, with_parent,
			  is_read_again(profile, process, read));
	}
	if (stats.processes)
		derive(&stats, processes, merge(&stats, &parts));
	else
		stats.reason = may_have_jit ? "the JIT's counters were not read" : "no JIT is on";
	free(parts.items);
	return stats;
}

void jit_stats__free(struct jit_stats *stats)
{
	free(stats->counters);
	tally__free(&stats->exits);
}

const char *jit_stats__exit_insn(const struct profile *profile, const struct tally_row *row)
{
	return profile__name(profile, row->key[0]) + strlen(EXIT_PREFIX);
}

uint64_t jit_stats__last(const struct profile *profile, const struct process *process,
			 const char *name)
{
	const struct readings *readings = &process->readings;

	for (size_t i = 0; i < readings->counter_count; i++)
		if (strcmp(profile__name(profile, readings->counters[i].name), name) == 0)
			return readings->counters[i].last;
	return 0;
}

size_t jit_stats__out_of_memory(const struct profile *profile, const struct process_list *processes)
{
	size_t full = 0;

	FOR_EACH_PROCESS(process, processes)
		full += jit_stats__last(profile, process, "out_of_code_memory") != 0;
	return full;
}
