#include "analysis/measure.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/allocations.h"
#include "analysis/exits/side_exits.h"
#include "profile/names.h"

/* What all wall-clock time is scaled to, since nanoseconds of samples could overflow. */
#define WALL_WHOLE 1e15

static int check_wall(const struct profile *profile, struct error *error)
{
	if (profile->wall && profile->rate_hz)
		return 0;
	error__set(error, -ENODATA, "the recording has no wall-clock time");
	return error__cure(error, "Record with --wall, or use --source cpu.");
}

static int check_exits(const struct profile *profile, struct error *error)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);

	if (exits.counted)
		return 0;
	error__set(error, -ENODATA, "the recording has no side exits: %s", exits.reason);
	return error__cure(error, "Record a Ruby that has its JIT on, without --exits off, or use "
				  "--source cpu.");
}

static void assess_exits(struct measurement *measurement, const struct process_list *processes)
{
	struct exit_count exits = side_exits__count(measurement->profile, processes);

	measurement->total = (double)side_exits__at_sites(&exits);
	measurement->uncounted = !exits.counted;
	measurement->ranks = exits.ranks;
	measurement->scaled = exits.scaled;
	measurement->doubt = exits.exact ? NULL : exits.scaled ? "estimates" : "lower bounds";
	measurement->sentence = side_exits__sentence(&exits);
}

static int check_allocations(const struct profile *profile, struct error *error)
{
	if (profile->allocations)
		return 0;
	error__set(error, -ENODATA, "the recording has no allocations");
	return error__cure(error, "Record with --allocations, or use --source cpu.");
}

static void assess_allocations(struct measurement *measurement,
			       const struct process_list *processes)
{
	struct allocation_totals totals = allocations__totals(measurement->profile, processes);

	measurement->uncounted = totals.reason;
	measurement->ranks = totals.ranks;
	measurement->sentence = allocations__sentence(&totals);
}

/* clang-format off */
const struct measure measures[MEASURE_COUNT] = {
	[MEASURE_CPU] = {
		.name = "cpu",
		.types = 1U << COUNTED_SAMPLES,
		.time_shares = PLACE_COUNT,
		.unit = "sample", .units = "samples",
		.label = "CPU",
		.title = "CPU time", .subject = "CPU samples",
		.by_self = "self time", .by_total = "total time", .by = "",
		.pprof_type = "samples", .callgrind_event = "Samples",
	},
	[MEASURE_WALL] = {
		.name = "wall",
		.types = 1U << COUNTED_SAMPLES | 1U << COUNTED_WAITS,
		.time_shares = SHARE_WAITING + 1,
		.unit = "sample", .units = "samples",
		.label = "Wall", .option = "wall",
		.title = "Wall-clock time", .subject = "Wall-clock samples",
		.by_self = "self wall-clock time, summed over threads",
		.by_total = "total wall-clock time", .by = " by wall-clock time",
		/* pprof keeps waits in nanoseconds, so its samples are only those on a CPU. */
		.pprof_type = "cpu_samples", .callgrind_event = "Samples",
		.check = check_wall,
	},
	[MEASURE_SIDE_EXITS] = {
		.name = "exits",
		.types = 1U << COUNTED_EXITS,
		.unit = "side exit", .units = "side exits",
		.label = "Exits",
		.title = "Side exits", .subject = "Side exits",
		.by_self = "their own side exits",
		.by_total = "side exits, with those of their callees", .by = " by side exits",
		.pprof_type = "exits", .callgrind_event = "Exits",
		.takes = counted__is_side_exit,
		.leaf = names__insn,
		.check = check_exits,
		.assess = assess_exits,
		.estimate = side_exits__estimate,
	},
	[MEASURE_WALL_AND_IDLE] = {
		.name = "wall-and-idle",
		.types = 1U << COUNTED_SAMPLES | 1U << COUNTED_WAITS | 1U << COUNTED_IDLE,
		.time_shares = SHARE_WAITING + 1,
		.unit = "sample", .units = "samples",
		.label = "With idle", .option = "wall",
		.title = "Wall-clock and idle time", .subject = "Wall-clock and idle samples",
		.by_self = "self wall-clock and idle time, summed over threads",
		.by_total = "total wall-clock and idle time", .by = " by wall-clock and idle time",
		.pprof_type = "cpu_samples", .callgrind_event = "Samples",
		.check = check_wall,
	},
	[MEASURE_ALLOCATIONS] = {
		.name = "allocations",
		.types = 1U << COUNTED_ALLOCATIONS,
		.unit = "object", .units = "objects",
		.label = "Objects", .option = "allocations",
		.title = "Allocated objects", .subject = "Allocated objects",
		.by_self = "the objects that they allocate",
		.by_total = "objects, with those of their callees", .by = " by allocated objects",
		.pprof_type = "alloc_objects", .callgrind_event = "Objects",
		.leaf = names__class,
		.check = check_allocations,
		.assess = assess_allocations,
	},
	[MEASURE_ALLOCATED_BYTES] = {
		.name = "allocated-bytes",
		.types = 1U << COUNTED_ALLOCATED_BYTES,
		.unit = "byte", .units = "bytes",
		.label = "Bytes", .option = "allocations",
		.title = "Allocated bytes", .subject = "Allocated bytes",
		.by_self = "the bytes that they allocate",
		.by_total = "bytes, with those of their callees", .by = " by allocated bytes",
		.pprof_type = "alloc_space", .callgrind_event = "Bytes", .pprof_unit = "bytes",
		.leaf = names__class,
		.check = check_allocations,
		.assess = assess_allocations,
	},
};
/* clang-format on */

const char *measure__name_at(size_t index)
{
	return index + 1 < MEASURE_COUNT ? measures[index + 1].name : NULL;
}

bool measure__is_recorded(const struct measure *measure, const struct profile *profile)
{
	struct error ignored = { 0 };

	return !measure->check || measure->check(profile, &ignored) == 0;
}

enum measure_id measure__default(const struct profile *profile)
{
	return measure__is_recorded(&measures[MEASURE_WALL], profile) ? MEASURE_WALL : MEASURE_CPU;
}

struct measurement measurement__of(enum measure_id id, const struct profile *profile,
				   const struct process_list *processes)
{
	struct measurement measurement = { &measures[id], profile, .ranks = true };

	for (enum count_type type = 0; type < COUNTED_TYPES; type++) {
		double sum = (double)process_list__total(processes, type);

		if (measure__has_type(&measures[id], type))
			measurement.total += count_type__is_wait(type)
						     ? sum * (double)profile->rate_hz / NS_PER_S
						     : sum;
	}
	if (measures[id].assess)
		measures[id].assess(&measurement, processes);
	return measurement;
}

void measurement__free(struct measurement *measurement)
{
	free(measurement->sentence);
}

/* The stack without the leaf that says what kind of wait it is. */
static uint32_t waiter_of(const struct profile *profile, uint32_t stack)
{
	uint32_t caller = profile->stacks[stack].caller;

	return profile__leaf(profile, stack)->kind == FRAME_STATE && caller != ROOT_STACK ? caller
											  : stack;
}

/* Samples and waits have different units, so each is taken as a part of all wall-clock time. */
static uint64_t part_of_wall(const struct profile *profile, const struct count *count, double whole)
{
	double sample_ns = (double)NS_PER_S / (double)profile->rate_hz;
	double all_ns = whole * sample_ns;
	double ns = (double)count->amount * (count_type__is_wait(count->key.type) ? 1 : sample_ns);

	return (uint64_t)(ns / all_ns * WALL_WHOLE);
}

static struct stack_weights weigh(enum measure_id id, const struct profile *profile,
				  const struct process_list *processes, const uint32_t *endpoint)
{
	__cleanup(measurement__free) struct measurement all =
		measurement__of(id, profile, processes);
	struct stack_weights weights = { xcalloc(profile->stack_count, sizeof(uint64_t)),
					 .ranks = all.ranks };

	FOR_EACH_PROCESS(process, processes)
		for (size_t at = 0; at < process->count_count; at++) {
			const struct count *count = &process->counts[at];
			uint32_t stack = count->key.stack;
			uint64_t amount;

			if (!measure__takes(all.measure, &count->key) ||
			    (endpoint && profile->threads[count->key.thread].endpoint != *endpoint))
				continue;
			amount = measure__has_type(all.measure, COUNTED_WAITS)
					 ? part_of_wall(profile, count, all.total)
					 : measurement__amount(&all, count);
			weights.of_stack[count_type__is_wait(count->key.type)
						 ? waiter_of(profile, stack)
						 : stack] += amount;
			weights.total += amount;
		}
	return weights;
}

struct stack_weights stack_weights__of(enum measure_id id, const struct profile *profile,
				       const struct process_list *processes)
{
	return weigh(id, profile, processes, NULL);
}

struct stack_weights stack_weights__in_endpoint(enum measure_id id, const struct profile *profile,
						const struct process_list *processes,
						uint32_t endpoint)
{
	return weigh(id, profile, processes, &endpoint);
}

void stack_weights__show(struct stack_weights *weights, const struct profile *profile)
{
	__cleanup(cleanup_free) uint64_t *counted = NULL;

	if (!profile->view.shown)
		return;
	counted = weights->of_stack;
	weights->of_stack = xcalloc(profile->stack_count, sizeof(*counted));
	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		uint32_t shown = counted[i] ? profile__shown(profile, i) : ROOT_STACK;

		if (profile->view.is_app_only)
			shown = profile__ruby_stack(profile, shown) ?: shown;
		weights->of_stack[shown] += counted[i];
	}
}

void stack_weights__free(struct stack_weights *weights)
{
	free(weights->of_stack);
}
