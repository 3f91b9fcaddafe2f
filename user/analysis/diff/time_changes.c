/*
 * A comparison's times: on the CPU, waiting and elapsed. They are totals where both recordings are
 * of a whole run, and else per second.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/cpu_time.h"
#include "analysis/diff/comparison.h"
#include "analysis/origins.h"

/* By how much of itself a time differs between runs of the same code, however well it is measured.
 */
#define RUN_NOISE 0.15
/* By how much of themselves the samples of a program that sleeps often fall short of its time. */
#define SAMPLE_SHORTFALL 0.33

static struct figure seconds_of(double seconds, double margin)
{
	return figure__times(figure__count(seconds * 1000, margin), 0.001);
}

static struct figure per_second(const struct comparison *comparison, enum side side,
				struct figure seconds)
{
	return figure__per_second(figure__times(seconds, 100),
				  comparison->matching.profiles[side]->duration_ns);
}

/* Takes seconds. */
static void add_time(struct comparison *comparison, enum topic topic, struct pair pair,
		     enum unit rate_unit)
{
	pair.unit = comparison->of_whole_runs ? UNIT_SECONDS : rate_unit;
	FOR_EACH_SIDE(side) {
		pair.figures[side] = figure__widened(pair.figures[side], RUN_NOISE, RUN_NOISE);
		if (!comparison->of_whole_runs)
			pair.figures[side] = per_second(comparison, side, pair.figures[side]);
	}
	pairs__add_judged(&comparison->topics[topic], pair);
}

static struct figure allow_for_shortfall(const struct comparison *comparison, enum side side,
					 struct figure seconds)
{
	return comparison__has_only_samples(comparison, side)
		       ? figure__widened(seconds, 0, SAMPLE_SHORTFALL)
		       : seconds;
}

static struct figure cpu_of(const struct comparison *comparison, enum side side, double margin)
{
	const struct profile *profile = comparison->matching.profiles[side];
	struct cpu_time time = comparison->cpu[side];
	struct figure sampled;

	if (time.seconds < 0)
		return figure__unknown("its rate is not known");
	if (time.is_accounted)
		return seconds_of(time.seconds, margin);
	sampled = figure__times(figure__count((double)time.estimating_samples, margin),
				1 / (double)profile->rate_hz);
	sampled.low += time.seconds - sampled.value;
	sampled.high += time.seconds - sampled.value;
	sampled.value = time.seconds;
	return figure__at_least(allow_for_shortfall(comparison, side, sampled),
				profile->lost[LOSS_SAMPLES] ? "samples were lost" : NULL);
}

/* From the first start to the last end, without what rbloupe did before and after. */
static double elapsed_of(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	uint64_t from = UINT64_MAX, until = 0;

	for (size_t i = 0; i < comparison->processes[side].count; i++) {
		const struct process *process = comparison->processes[side].items[i];

		if (!process__is_known(profile, process))
			continue;
		from = process->since_ns < from ? process->since_ns : from;
		until = process->end.until_ns > until ? process->end.until_ns : until;
	}
	return until > from ? (double)(until - from) / NS_PER_S : 0;
}

static struct figure waits_of(const struct profile *profile, uint64_t ns, double margin)
{
	return figure__at_least(seconds_of((double)ns / NS_PER_S, margin),
				profile->lost[LOSS_WAITS] ? "waits were lost" : NULL);
}

/* 0 without --wall. */
static double waits_for_cpu_of(const struct comparison *comparison, enum side side)
{
	uint64_t ns = 0;

	FOR_EACH_COUNT(count, &comparison->processes[side], COUNTED_WAITS)
		ns += count->key.kind == WAIT_CPU ? count->amount : 0;
	return (double)ns / NS_PER_S;
}

static double growth_of(const struct pair *pair)
{
	return pair->figures[NEW].value - pair->figures[OLD].value;
}

void comparison__add_overall_times(struct comparison *comparison, double margin)
{
	const struct profile *const *profiles = comparison->matching.profiles;
	struct pair use = { "cpu", NO_METHOD, .unit = UNIT_CPU,
			    .is_cost = !comparison->of_whole_runs };
	struct pair cpu = { "cpu_time", NO_METHOD, .is_cost = true };
	struct pair elapsed = { "elapsed", NO_METHOD, .is_cost = true };
	struct pair waiting = { .name = "waiting", .method = NO_METHOD };

	FOR_EACH_SIDE(side) {
		cpu.figures[side] = cpu_of(comparison, side, margin);
		use.figures[side] = per_second(
			comparison, side, figure__widened(cpu.figures[side], RUN_NOISE, RUN_NOISE));
		elapsed.figures[side] = seconds_of(elapsed_of(comparison, side), margin);
		waiting.figures[side] =
			waits_of(profiles[side], profiles[side]->totals[COUNTED_WAITS], margin);
	}
	/* A busier host is not the program's doing. */
	if (profiles[OLD]->wall && profiles[NEW]->wall)
		elapsed.is_cost =
			waits_for_cpu_of(comparison, NEW) - waits_for_cpu_of(comparison, OLD) <
			growth_of(&elapsed) / 2;
	pairs__add_judged(&comparison->topics[TOPIC_OVERALL], use);
	if (comparison->of_whole_runs) {
		add_time(comparison, TOPIC_OVERALL, cpu, UNIT_CPU);
		add_time(comparison, TOPIC_OVERALL, elapsed, UNIT_THREAD);
	}
	if (profiles[OLD]->wall && profiles[NEW]->wall)
		add_time(comparison, TOPIC_OVERALL, waiting, UNIT_THREAD);
}

/*
 * Time that has only moved, as after a rename, is no cost. So a topic's costs stay costs only if
 * most of their growth is left after what fell, both beyond noise and in all.
 */
static void drop_moved_costs(struct pairs *pairs, double growth_elsewhere)
{
	double grown = 0, real = 0, all = growth_elsewhere;

	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair *pair = &pairs->items[i];
		double growth = pair->is_cost ? growth_of(pair) : 0;

		grown += pair->verdict == CHANGE_UP ? growth : 0;
		real += change__is_real(pair->verdict) ? growth : 0;
		all += growth;
	}
	for (size_t i = 0; fmin(real, all) < grown / 2 && i < pairs->count; i++)
		pairs->items[i].is_cost = false;
}

void comparison__add_cpu_times(struct comparison *comparison, struct method_time *const *times)
{
	const struct matching *matching = &comparison->matching;
	struct pairs *pairs = &comparison->topics[TOPIC_CPU];
	double margin = figure__margin(matching->count);

	FOR_EACH_SIDE(side)
		pairs->reasons[side] = !matching->profiles[side]->totals[COUNTED_SAMPLES]
					       ? "it has no samples"
					       : cpu_of(comparison, side, margin).reason;
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	for (uint32_t method = 0; method < matching->count; method++) {
		struct pair pair = { .method = method, .is_cost = true };

		if (!times[OLD][method].self && !times[NEW][method].self)
			continue;
		FOR_EACH_SIDE(side) {
			double samples = (double)matching->profiles[side]->totals[COUNTED_SAMPLES];
			struct figure own = figure__count((double)times[side][method].self, margin);

			pair.figures[side] = allow_for_shortfall(
				comparison, side,
				figure__times(own, comparison->cpu[side].seconds / samples));
		}
		add_time(comparison, TOPIC_CPU, pair, UNIT_CPU);
	}
	drop_moved_costs(pairs, 0);
}

static bool is_application(const struct profile *profile, const struct frame *frame)
{
	return frame->kind == FRAME_RUBY &&
	       origin__of(profile__name(profile, frame->path)).kind == ORIGIN_APPLICATION;
}

/* For each stack, the longest part that ends in the application's code, or ROOT_STACK. */
static uint32_t *application_stacks(const struct profile *profile)
{
	uint32_t *stacks = xcalloc(profile->stack_count, sizeof(*stacks));

	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		stacks[i] = is_application(profile, profile__leaf(profile, i))
				    ? i
				    : stacks[profile->stacks[i].caller];
	return stacks;
}

enum {
	WAITER_METHOD,
	WAITER_KIND,
	WAITER_SIDE
};

/* A wait goes to the application's method that led to it, and else to the Ruby one that waited. */
static void gather_waits(struct tally *waits, const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	__cleanup(cleanup_free) uint32_t *owners = application_stacks(profile);

	FOR_EACH_COUNT(count, &comparison->processes[side], COUNTED_WAITS) {
		uint32_t stack =
			owners[count->key.stack] ?: profile__ruby_stack(profile, count->key.stack);
		uint32_t frame = profile->stacks[stack ?: NO_STACK].frame;

		TALLY_ADD(waits, count->amount, comparison->matching.of_frame[side][frame],
			  count->key.kind, side);
	}
}

/* Outside the application's code a thread waits for work, and other programs make it wait for a
 * CPU. */
static bool is_costly_wait(const struct matching *matching, uint32_t method, uint64_t kind)
{
	enum side side = matching__naming_side(matching, method);

	return kind != WAIT_CPU &&
	       is_application(matching->profiles[side], matching->methods[method].frames[side]);
}

void comparison__add_waits(struct comparison *comparison)
{
#define AS_WAIT_KEY(name, number, key) [number] = (key),
	static const char *const kinds[WAIT_COUNT] = { WAITS(AS_WAIT_KEY) };
	const struct profile *const *profiles = comparison->matching.profiles;
	const struct pair *cpu =
		&comparison->topics[TOPIC_OVERALL].items[comparison->of_whole_runs];
	struct pairs *pairs = &comparison->topics[TOPIC_WAITS];
	__cleanup(tally__free) struct tally waits = { 0 };
	double margin;

	FOR_EACH_SIDE(side)
		pairs->reasons[side] =
			profiles[side]->wall ? NULL : "the recording was made without --wall";
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	FOR_EACH_SIDE(side)
		gather_waits(&waits, comparison, side);
	tally__merge(&waits);
	margin = figure__margin(waits.count);
	for (size_t i = 0; i < waits.count;) {
		const uint64_t *key = waits.rows[i].key;
		struct pair pair = { kinds[key[WAITER_KIND]], (uint32_t)key[WAITER_METHOD],
				     .is_wait = true };

		pair.is_cost = is_costly_wait(&comparison->matching, pair.method, key[WAITER_KIND]);
		FOR_EACH_SIDE(side) {
			bool has_row =
				i < waits.count && waits.rows[i].key[WAITER_SIDE] == side &&
				memcmp(waits.rows[i].key, key, WAITER_SIDE * sizeof(*key)) == 0;

			pair.figures[side] = waits_of(profiles[side],
						      has_row ? waits.rows[i++].count : 0, margin);
		}
		add_time(comparison, TOPIC_WAITS, pair, UNIT_THREAD);
	}
	/* A loop that needs less CPU sleeps for longer. */
	drop_moved_costs(pairs, fmin(growth_of(cpu), 0));
}
