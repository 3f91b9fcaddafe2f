#include "analysis/diff/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/diff/allocation_changes.h"
#include "analysis/diff/app_changes.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/jit/compiles.h"
#include "analysis/jit/jit_stats.h"
#include "analysis/memory_use.h"
#include "analysis/methods.h"
#include "analysis/origins.h"
#include "analysis/place_share.h"
#include "analysis/waits/wait_times.h"
#include "profile/jit_counters.h"
#include "profile/names.h"

#define OVERALL_FIGURES (PLACE_COUNT + 6)
/* So few more side exits cost nothing, in a recording of any length. */
#define LEAST_COSTLY_EXITS 100
/* A time differs by this share between runs of the same code, however well it is measured. */
#define RUN_NOISE 0.15
/* The samples of a program that sleeps often can fall short of its CPU time by this share. */
#define SAMPLE_SHORTFALL 0.33
#define NO_COUNTER "its Ruby does not keep this counter"

const struct topic_words topics[TOPIC_COUNT] = {
	[TOPIC_OVERALL] = { .key = "overall" },
	[TOPIC_ENDPOINTS] = { "endpoints", "Endpoints, as a share of the samples", .of_app = true,
			      .name_key = "endpoint", .name_heading = "ENDPOINT" },
	[TOPIC_OWN_LINES] = { "app_lines",
			      "Your code with the gems that it calls, as a share of the samples",
			      .of_methods = true, .of_app = true },
	[TOPIC_CPU] = { "cpu_time", "Methods by their own CPU time", .of_methods = true,
			.as_rate = ", in percent of one CPU" },
	[TOPIC_WAITS] = { "waiting", "Methods by waiting time", .of_methods = true,
			  .as_rate = ", in percent of one thread", .name_key = "wait",
			  .name_heading = "WAIT" },
	[TOPIC_SELF] = { "self_time", "Methods by self time, as a share of the samples",
			 .of_methods = true },
	[TOPIC_TOTAL] = { "total_time", "Methods by total time, as a share of the samples",
			  .of_methods = true },
	[TOPIC_ALLOCATIONS] = { "allocation_sites", "Methods by the objects that they allocate",
				.of_methods = true, .name_key = "class", .name_heading = "CLASS" },
	[TOPIC_EXITS] = { "exit_sites", "Exit sites", .of_methods = true, .has_bounds = true,
			  .name_key = "insn", .name_heading = "INSTRUCTION" },
	[TOPIC_STATS] = { "stats", "JIT counters", .of_methods = false },
	[TOPIC_COMPILES] = { "compiles", "Compilations", .of_methods = true, .has_bounds = true },
};

/* The exits of one instruction in one method. */
struct compared_site {
	const char *insn;
	uint32_t method;
	struct exit_sum sums[SIDE_COUNT];
	uint64_t busiest[SIDE_COUNT];
	int64_t lines[SIDE_COUNT];
};

struct compared_sites {
	struct interner keys;
	struct compared_site *items;
	size_t count, capacity;
};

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

/* Takes seconds. A time is a total where both are whole runs, and else per second. */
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

	FOR_EACH_PROCESS(process, &comparison->processes[side]) {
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
		ns += wait__is_for_cpu(count->key.kind) ? count->amount : 0;
	return (double)ns / NS_PER_S;
}

/* Against a recording that cannot tell idle time, that counts on both sides. */
static bool compares_kinds(const struct comparison *comparison)
{
	return comparison->matching.profiles[OLD]->wait_kinds &&
	       comparison->matching.profiles[NEW]->wait_kinds;
}

static void add_kinds_of_wait(struct comparison *comparison, double margin)
{
	static const char *const names[WAIT_COUNT] = {
		[WAIT_IO] = "waiting_io",     [WAIT_SLEEP] = "waiting_sleep",
		[WAIT_LOCK] = "waiting_lock", [WAIT_GVL] = "waiting_gvl",
		[WAIT_CPU] = "waiting_cpu",   [WAIT_THROTTLED] = "waiting_throttled",
	};

	for (size_t kind = 0; kind < WAIT_COUNT; kind++) {
		struct pair pair = { .name = names[kind], .method = NO_METHOD };

		FOR_EACH_SIDE(side) {
			const struct profile *profile = comparison->matching.profiles[side];

			pair.figures[side] = waits_of(
				profile,
				wait_times__of(profile, &comparison->processes[side]).by_kind[kind],
				margin);
		}
		if (pair.name && pair.figures[OLD].value + pair.figures[NEW].value > 0)
			add_time(comparison, TOPIC_OVERALL, pair, UNIT_THREAD);
	}
}

static void add_overall_times(struct comparison *comparison, double margin)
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
		waiting.figures[side] = waits_of(
			profiles[side],
			profiles[side]->totals[COUNTED_WAITS] +
				(compares_kinds(comparison) ? 0
							    : profiles[side]->totals[COUNTED_IDLE]),
			margin);
	}
	/* A busier host is not the program's doing. */
	if (profiles[OLD]->wall && profiles[NEW]->wall)
		elapsed.is_cost =
			waits_for_cpu_of(comparison, NEW) - waits_for_cpu_of(comparison, OLD) <
			pair__growth(&elapsed) / 2;
	pairs__add_judged(&comparison->topics[TOPIC_OVERALL], use);
	if (comparison->of_whole_runs) {
		add_time(comparison, TOPIC_OVERALL, cpu, UNIT_CPU);
		add_time(comparison, TOPIC_OVERALL, elapsed, UNIT_THREAD);
	}
	if (profiles[OLD]->wall && profiles[NEW]->wall)
		add_time(comparison, TOPIC_OVERALL, waiting, UNIT_THREAD);
	if (compares_kinds(comparison))
		add_kinds_of_wait(comparison, margin);
}

/*
 * Time that has only moved, as after a rename, is no cost. So what grew counts as worse only if
 * half of that growth remains in the net change: of the pairs beyond noise, and of all pairs.
 */
static void drop_moved_costs(struct pairs *pairs, double growth_elsewhere)
{
	double grown = 0, real = 0, all = growth_elsewhere;

	for (size_t i = 0; i < pairs->count; i++) {
		const struct pair *pair = &pairs->items[i];
		double growth = pair->is_cost ? pair__growth(pair) : 0;

		grown += pair->verdict == CHANGE_UP ? growth : 0;
		real += change__is_real(pair->verdict) ? growth : 0;
		all += growth;
	}
	for (size_t i = 0; fmin(real, all) < grown / 2 && i < pairs->count; i++)
		pairs->items[i].is_cost = false;
}

static void add_cpu_times(struct comparison *comparison, struct method_time *const *times)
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
static void gather_waits(struct tally *waits, const struct comparison *comparison, enum side side,
			 enum count_type type)
{
	const struct profile *profile = comparison->matching.profiles[side];
	__cleanup(cleanup_free) uint32_t *owners = application_stacks(profile);

	FOR_EACH_COUNT(count, &comparison->processes[side], type) {
		enum wait kind = wait__is_blocked(count->key.kind)   ? WAIT_BLOCKED
				 : wait__is_for_cpu(count->key.kind) ? WAIT_CPU
								     : WAIT_GVL;
		uint32_t stack =
			owners[count->key.stack] ?: profile__ruby_stack(profile, count->key.stack);
		uint32_t frame = profile->stacks[stack ?: NO_STACK].frame;

		TALLY_ADD(waits, count->amount, comparison->matching.of_frame[side][frame], kind,
			  side);
	}
}

/* Outside the application's code a thread waits for work. A wait for a CPU is the host's fault. */
static bool is_costly_wait(const struct matching *matching, uint32_t method, uint64_t kind)
{
	enum side side = matching__naming_side(matching, method);

	return kind != WAIT_CPU &&
	       is_application(matching->profiles[side], matching->methods[method].frames[side]);
}

static void add_waits(struct comparison *comparison)
{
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
	FOR_EACH_SIDE(side) {
		gather_waits(&waits, comparison, side, COUNTED_WAITS);
		if (!compares_kinds(comparison))
			gather_waits(&waits, comparison, side, COUNTED_IDLE);
	}
	tally__merge(&waits);
	margin = figure__margin(waits.count);
	for (size_t i = 0; i < waits.count;) {
		const uint64_t *key = waits.rows[i].key;
		struct pair pair = { wait_keys[key[WAITER_KIND]], (uint32_t)key[WAITER_METHOD],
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
	drop_moved_costs(pairs, fmin(pair__growth(cpu), 0));
}

/*
 * Takes totals over each recording, and adds their rates. A warm-up is done once, however long the
 * recording: where both hold one, it adds the totals, which changed only if the rates agree.
 */
static void add_totals(struct comparison *comparison, enum topic topic, struct pair totals)
{
	struct pair rates = totals;

	totals.unit = UNIT_NUMBER;
	rates.unit = UNIT_RATE;
	FOR_EACH_SIDE(side)
		rates.figures[side] = figure__per_second(
			totals.figures[side], comparison->matching.profiles[side]->duration_ns);
	rates.verdict = pair__judge(&rates);
	totals.verdict = pair__judge(&totals);
	if (change__is_real(totals.verdict) && totals.verdict != rates.verdict)
		totals.verdict = rates.verdict == CHANGE_UNDECIDED ? rates.verdict : CHANGE_SAME;
	pairs__add(&comparison->topics[topic],
		   comparison->has_start_up[OLD] && comparison->has_start_up[NEW] ? totals : rates);
}

static bool ends_in(const char *name, const char *end)
{
	return strlen(name) >= strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

/* Whether a counter is a level, such as a size, and not a count of events. */
static bool is_level(const char *name)
{
	return ends_in(name, "_size") || ends_in(name, "_bytes") ||
	       strncmp(name, "live_", 5) == 0 || strcmp(name, "object_shape_count") == 0 ||
	       strcmp(name, "out_of_code_memory") == 0;
}

/* A time is given the noise of a count of its milliseconds. */
static struct figure time_of(double ns, double margin)
{
	return figure__times(figure__count(ns / NS_PER_MS, margin), NS_PER_MS);
}

static struct figure counter_figure(const struct jit_counter *counter, double margin)
{
	if (!counter)
		return figure__unknown(NO_COUNTER);
	if (is_level(counter->name))
		return figure__exact((double)counter->value);
	if (counter->is_bound)
		return figure__unknown(RESET_REASON);
	if (!counter->has_change || counter->change < 0)
		return figure__unknown("how it changed during the recording is not known");
	if (ends_in(counter->name, "_ns"))
		return time_of((double)counter->change, margin);
	return figure__count((double)counter->change, margin);
}

static void add_counter(struct comparison *comparison, const struct jit_stats *stats,
			const char *name, double margin)
{
	struct pair pair = { name, NO_METHOD, .unit = UNIT_NUMBER };

	FOR_EACH_SIDE(side)
		pair.figures[side] = counter_figure(jit_stats__find(&stats[side], name), margin);
	if (pair.figures[OLD].kind != FIGURE_UNKNOWN && pair.figures[NEW].kind != FIGURE_UNKNOWN &&
	    pair.figures[OLD].value <= 0 && pair.figures[NEW].value <= 0)
		return;
	if (is_level(name))
		pairs__add_judged(&comparison->topics[TOPIC_STATS], pair);
	else
		add_totals(comparison, TOPIC_STATS, pair);
}

/* The other derived figures repeat a counter, or a share of the samples. */
static void add_ratios(struct pairs *pairs, const struct jit_stats *stats)
{
	static const enum derived_stat ratios[] = { STAT_RATIO_IN_YJIT, STAT_RATIO_IN_ZJIT,
						    STAT_AVG_LEN_IN_YJIT };

	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		struct pair pair = { stats[NEW].derived[ratios[i]].name, NO_METHOD,
				     .unit = ratios[i] == STAT_AVG_LEN_IN_YJIT ? UNIT_NUMBER
									       : UNIT_SHARE };

		FOR_EACH_SIDE(side) {
			const struct jit_figure *ratio = &stats[side].derived[ratios[i]];

			pair.figures[side] = ratio->reason ? figure__unknown(ratio->reason)
							   : figure__exact((double)ratio->value);
		}
		if (stats[OLD].derived[ratios[i]].applies || stats[NEW].derived[ratios[i]].applies)
			pairs__add_judged(pairs, pair);
	}
}

static void add_stats(struct comparison *comparison)
{
	struct pairs *pairs = &comparison->topics[TOPIC_STATS];
	struct jit_stats stats[SIDE_COUNT];

	FOR_EACH_SIDE(side) {
		stats[side] = jit_stats__of(comparison->matching.profiles[side],
					    &comparison->processes[side]);
		pairs->reasons[side] = stats[side].reason;
	}
	if (!pairs->reasons[OLD] && !pairs->reasons[NEW]) {
		double margin = figure__margin(stats[NEW].count);

		add_ratios(pairs, stats);
		for (size_t i = 0; i < stats[NEW].count; i++)
			add_counter(comparison, stats, stats[NEW].counters[i].name, margin);
		for (size_t i = 0; i < stats[OLD].count; i++)
			if (!jit_stats__find(&stats[NEW], stats[OLD].counters[i].name))
				add_counter(comparison, stats, stats[OLD].counters[i].name, margin);
	}
	FOR_EACH_SIDE(side)
		jit_stats__free(&stats[side]);
}

/* One side's compilations. */
struct compiled {
	struct compile_coverage coverage;
	struct compile_totals all;
	uint64_t *by_method;
};

static struct compiled compiled_of(const struct comparison *comparison, enum side side)
{
	const struct matching *matching = &comparison->matching;
	const struct profile *profile = matching->profiles[side];
	struct compiled compiled = { .by_method = xcalloc(matching->count, sizeof(uint64_t)) };
	struct compile_coverage *sum = &compiled.coverage;

	FOR_EACH_PROCESS(process, &comparison->processes[side]) {
		struct compile_coverage coverage = compiles__coverage(profile, process);

		if (process__runs_no_jit(process) && !process->compiles.count)
			continue;
		sum->recorded |= coverage.recorded;
		sum->reason = sum->reason ?: coverage.reason;
		sum->invalidations_reason =
			sum->invalidations_reason ?: coverage.invalidations_reason;
	}
	for (size_t i = 0; i < profile->compiles.count; i++) {
		const struct compile *compile = &profile->compiles.items[i];

		compile_totals__add(&compiled.all, profile, compile);
		compiled.by_method[matching->of_frame[side]
						     [profile->stacks[compile->stack].frame]]++;
	}
	return compiled;
}

static void add_compiled(struct comparison *comparison, const struct compiled *compiled)
{
	struct pair sums[] = { { .name = "compilations" },
			       { .name = "failed" },
			       { .name = "invalidated" },
			       { .name = "time_ns" } };
	size_t methods = 0;
	double margin;

	for (uint32_t method = 0; method < comparison->matching.count; method++)
		methods += compiled[OLD].by_method[method] || compiled[NEW].by_method[method];
	margin = figure__margin(methods + ARRAY_SIZE(sums));
	FOR_EACH_SIDE(side) {
		const struct compile_totals *all = &compiled[side].all;
		const char *unknown = compiled[side].coverage.invalidations_reason;

		sums[0].figures[side] = figure__count((double)all->count, margin);
		sums[1].figures[side] = figure__count((double)all->failed, margin);
		sums[2].figures[side] = unknown ? figure__unknown(unknown)
						: figure__count((double)all->invalidated, margin);
		sums[3].figures[side] = figure__at_least(
			time_of(all->time_ns > 0 ? (double)all->time_ns : 0, margin),
			all->unmeasured ? "some were not timed" : NULL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++) {
		sums[i].method = NO_METHOD;
		FOR_EACH_SIDE(side)
			sums[i].figures[side] = figure__at_least(sums[i].figures[side],
								 compiled[side].coverage.reason);
		add_totals(comparison, TOPIC_COMPILES, sums[i]);
	}
	for (uint32_t method = 0; method < comparison->matching.count; method++) {
		struct pair pair = { .method = method };

		FOR_EACH_SIDE(side)
			pair.figures[side] = figure__at_least(
				figure__count((double)compiled[side].by_method[method], margin),
				compiled[side].coverage.reason);
		if (compiled[OLD].by_method[method] || compiled[NEW].by_method[method])
			add_totals(comparison, TOPIC_COMPILES, pair);
	}
}

static void add_compiles(struct comparison *comparison)
{
	const struct profile *const *profiles = comparison->matching.profiles;
	const char **reasons = comparison->topics[TOPIC_COMPILES].reasons;
	struct compiled compiled[SIDE_COUNT];

	FOR_EACH_SIDE(side) {
		compiled[side] = compiled_of(comparison, side);
		if (!profiles[side]->compiles.filter)
			reasons[side] = "the recording was made without --compiles";
		else if (!compiled[side].coverage.recorded)
			reasons[side] = compiled[side].coverage.reason ?: "no JIT is on";
	}
	if (!reasons[OLD] && !reasons[NEW] &&
	    strcmp(profiles[OLD]->compiles.filter ?: "", profiles[NEW]->compiles.filter ?: "") != 0)
		reasons[NEW] = "it was made with another --compiles filter";
	if (!reasons[OLD] && !reasons[NEW])
		add_compiled(comparison, compiled);
	FOR_EACH_SIDE(side)
		free(compiled[side].by_method);
}

/* A whole run that has become faster makes the same exits at a higher rate. */
static void add_overall_exits(struct comparison *comparison, const struct exit_count *exits,
			      double margin)
{
	struct pair total = { "side_exits_total", NO_METHOD, .unit = UNIT_NUMBER };
	struct pair rate = { "side_exits", NO_METHOD, .unit = UNIT_RATE };
	struct pair *cost = comparison->of_whole_runs ? &total : &rate;

	FOR_EACH_SIDE(side) {
		total.figures[side] = side_exits__figure(&exits[side], margin);
		rate.figures[side] = figure__per_second(
			total.figures[side], comparison->matching.profiles[side]->duration_ns);
	}
	cost->is_cost =
		fmax(total.figures[NEW].value, total.figures[NEW].low) >= LEAST_COSTLY_EXITS;
	if (comparison->of_whole_runs)
		pairs__add_judged(&comparison->topics[TOPIC_OVERALL], total);
	pairs__add_judged(&comparison->topics[TOPIC_OVERALL], rate);
}

static void add_memory(struct comparison *comparison, double margin)
{
	struct pair pairs[] = { { "resident", NO_METHOD, .unit = UNIT_BYTES },
				{ "allocations", NO_METHOD, .unit = UNIT_RATE },
				{ "major_gcs", NO_METHOD, .unit = UNIT_RATE } };

	FOR_EACH_SIDE(side) {
		const struct profile *profile = comparison->matching.profiles[side];
		struct memory_totals totals =
			memory_use__totals(profile, &comparison->processes[side]);

		if (!totals.are_known)
			return;
		pairs[0].figures[side] = figure__exact(totals.resident_bytes);
		pairs[1].figures[side] = figure__per_second(figure__count(totals.allocated, margin),
							    profile->duration_ns);
		pairs[2].figures[side] = figure__per_second(figure__count(totals.major_gcs, margin),
							    profile->duration_ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		FOR_EACH_SIDE(side)
			pairs[i].figures[side] =
				figure__widened(pairs[i].figures[side], RUN_NOISE, RUN_NOISE);
		pairs__add_judged(&comparison->topics[TOPIC_OVERALL], pairs[i]);
	}
}

static void add_overall(struct comparison *comparison, const struct exit_count *exits)
{
	const struct profile *const *profiles = comparison->matching.profiles;
	struct pairs *pairs = &comparison->topics[TOPIC_OVERALL];
	double margin = figure__margin(OVERALL_FIGURES);
	const char *no_gc[SIDE_COUNT];

	FOR_EACH_SIDE(side)
		no_gc[side] = place_share__why_unknown_in(&comparison->processes[side], PLACE_GC);
	add_overall_times(comparison, margin);
	for (size_t place = 0; place < PLACE_COUNT; place++) {
		struct pair share = { place_keys[place], NO_METHOD, .unit = UNIT_SHARE };

		FOR_EACH_SIDE(side) {
			const char *reason =
				place_share__why_unknown_in(&comparison->processes[side], place);
			uint64_t samples =
				process_list__samples_in(&comparison->processes[side], place);

			if (place == PLACE_NATIVE && !no_gc[OLD] != !no_gc[NEW])
				reason = no_gc[side];
			share.figures[side] =
				reason ? figure__unknown(reason)
				       : figure__share(samples,
						       profiles[side]->totals[COUNTED_SAMPLES],
						       margin);
		}
		pairs__add_judged(pairs, share);
	}
	add_memory(comparison, margin);
	add_overall_exits(comparison, exits, margin);
}

/* Indexed by the matching's methods. */
static struct method_time *times_of(const struct comparison *comparison, enum side side)
{
	const struct matching *matching = &comparison->matching;
	const struct profile *profile = matching->profiles[side];
	__cleanup(cleanup_free) uint32_t *keys = xcalloc(profile->frame_count, sizeof(*keys));
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(MEASURE_CPU, profile, &comparison->processes[side]);
	__cleanup(cleanup_free) struct method_time *by_frame = NULL;
	struct method_time *times = xcalloc(matching->count, sizeof(*times));

	for (size_t i = 0; i < profile->frame_count; i++)
		keys[i] = matching->methods[matching->of_frame[side][i]].frames[side] -
			  profile->frames;
	stack_weights__show(&samples, profile);
	by_frame = methods__times(profile, &samples, keys);
	for (size_t i = 0; i < profile->frame_count; i++)
		times[matching->of_frame[side][i]] = by_frame[keys[i]];
	return times;
}

static void add_methods(struct comparison *comparison, enum topic topic,
			struct method_time *const *times)
{
	const struct matching *matching = &comparison->matching;
	struct pairs *pairs = &comparison->topics[topic];
	double margin = figure__margin(matching->count);

	FOR_EACH_SIDE(side)
		if (!matching->profiles[side]->totals[COUNTED_SAMPLES])
			pairs->reasons[side] = "it has no samples";
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	for (uint32_t method = 0; method < matching->count; method++) {
		struct pair pair = { .method = method, .unit = UNIT_SHARE };

		FOR_EACH_SIDE(side)
			pair.figures[side] = figure__share(
				topic == TOPIC_SELF ? times[side][method].self
						    : times[side][method].total,
				matching->profiles[side]->totals[COUNTED_SAMPLES], margin);
		if (pair.figures[OLD].value > 0 || pair.figures[NEW].value > 0)
			pairs__add_judged(pairs, pair);
	}
}

static struct compared_site *site_at(struct compared_sites *sites, uint32_t method,
				     const char *insn)
{
	__cleanup(cleanup_free) char *key = xasprintf("%u %s", method, insn);
	uint32_t number = interner__add_string(&sites->keys, key);

	if (number == sites->count)
		ARRAY_PUSH(sites->items, sites->count, sites->capacity,
			   (struct compared_site){ .insn = insn, .method = method });
	return &sites->items[number];
}

struct matched_side {
	const struct matching *matching;
	enum side side;
};

static void make_site_key(const struct count *count, const void *context, uint64_t *key)
{
	const struct matched_side *matched = context;
	const struct profile *profile = matched->matching->profiles[matched->side];

	key[0] =
		matched->matching->of_frame[matched->side][profile->stacks[count->key.stack].frame];
	key[1] = count->key.insn;
}

static void gather_sites(struct compared_sites *sites, const struct comparison *comparison,
			 enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	struct matched_side matched = { &comparison->matching, side };
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by(profile, &comparison->processes[side], make_site_key, &matched);
	__cleanup(tally__free) struct tally lines = { 0 };

	FOR_EACH_COUNT(count, &comparison->processes[side], COUNTED_EXITS) {
		uint64_t key[TALLY_KEY_PARTS] = { 0 };
		struct compared_site *site;

		if (count->key.kind != EXIT_KIND_SIDE)
			continue;
		make_site_key(count, &matched, key);
		site = site_at(sites, key[0], profile__name(profile, key[1]));
		site->sums[side] = exit_parts__at(&parts, key);
		TALLY_ADD(&lines, count->amount, (uint64_t)(site - sites->items),
			  (uint64_t)profile__leaf(profile, count->key.stack)->line);
	}
	tally__merge(&lines);
	for (size_t i = 0; sites->items && i < lines.count; i++) {
		struct compared_site *site = &sites->items[lines.rows[i].key[0]];

		if (lines.rows[i].count <= site->busiest[side])
			continue;
		site->busiest[side] = lines.rows[i].count;
		site->lines[side] = (int64_t)lines.rows[i].key[1];
	}
}

static void add_exits(struct comparison *comparison, const struct exit_count *exits)
{
	struct pairs *pairs = &comparison->topics[TOPIC_EXITS];
	struct compared_sites sites = { 0 };
	double margin;

	FOR_EACH_SIDE(side)
		pairs->reasons[side] = exits[side].counted ? NULL : exits[side].reason;
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	FOR_EACH_SIDE(side)
		gather_sites(&sites, comparison, side);
	margin = figure__margin(sites.count);
	for (size_t i = 0; i < sites.count; i++) {
		const struct compared_site *site = &sites.items[i];
		struct pair pair = { site->insn[0] ? site->insn : "unknown instruction",
				     site->method, .unit = UNIT_RATE };

		FOR_EACH_SIDE(side) {
			pair.lines[side] = site->lines[side];
			pair.figures[side] = figure__per_second(
				side_exits__part(&exits[side], site->sums[side], margin),
				comparison->matching.profiles[side]->duration_ns);
		}
		pairs__add_judged(pairs, pair);
	}
	interner__free(&sites.keys);
	free(sites.items);
}

/* A run that failed or was stopped can look cheap, since it has not done all of its work. */
static const char *setback_of(const struct comparison *comparison)
{
	const struct profile *const *profiles = comparison->matching.profiles;

	if (!comparison->has_start_up[OLD] || !comparison->has_start_up[NEW] ||
	    !caveats__is_whole_run(profiles[OLD], &comparison->processes[OLD]))
		return NULL;
	if (!caveats__is_whole_run(profiles[NEW], &comparison->processes[NEW]))
		return "the new run did not reach its end";
	return profiles[NEW]->command_status && !profiles[OLD]->command_status
		       ? "the new command failed"
		       : NULL;
}

static void add_app(struct comparison *comparison)
{
	const struct pair *overall =
		&comparison->topics[TOPIC_OVERALL].items[comparison->of_whole_runs];
	double cpu[] = { overall->figures[OLD].value, overall->figures[NEW].value };

	app_changes__add(&comparison->matching, comparison->processes, cpu,
			 &comparison->topics[TOPIC_ENDPOINTS],
			 &comparison->topics[TOPIC_OWN_LINES]);
}

struct comparison comparison__of(const struct profile *before, const struct profile *after)
{
	struct comparison comparison = { .matching = matching__of(before, after),
					 .of_whole_runs = true };
	struct method_time *times[SIDE_COUNT];
	struct exit_count exits[SIDE_COUNT];

	FOR_EACH_SIDE(side) {
		const struct profile *profile = comparison.matching.profiles[side];
		struct process_list *all = &comparison.processes[side];

		*all = profile__processes(profile);
		FOR_EACH_PROCESS(process, all)
			comparison.has_start_up[side] |= process->from_birth && !process->forked;
		comparison.of_whole_runs &=
			comparison.has_start_up[side] && caveats__is_whole_run(profile, all);
		comparison.cpu[side] = cpu_time__of(profile, all);
		exits[side] = side_exits__count(profile, all);
		times[side] = times_of(&comparison, side);
	}
	comparison.setback = setback_of(&comparison);
	add_overall(&comparison, exits);
	add_app(&comparison);
	add_cpu_times(&comparison, times);
	add_waits(&comparison);
	add_methods(&comparison, TOPIC_SELF, times);
	add_methods(&comparison, TOPIC_TOTAL, times);
	allocation_changes__add(&comparison.matching, comparison.processes,
				comparison.of_whole_runs, RUN_NOISE,
				&comparison.topics[TOPIC_ALLOCATIONS]);
	add_exits(&comparison, exits);
	add_stats(&comparison);
	add_compiles(&comparison);
	for (size_t i = TOPIC_OVERALL + 1; i < TOPIC_COUNT; i++)
		pairs__sort(&comparison.topics[i]);
	FOR_EACH_SIDE(side)
		free(times[side]);
	return comparison;
}

void comparison__free(struct comparison *comparison)
{
	for (size_t i = 0; i < TOPIC_COUNT; i++)
		free(comparison->topics[i].items);
	FOR_EACH_SIDE(side)
		process_list__free(&comparison->processes[side]);
	matching__free(&comparison->matching);
}

size_t comparison__changes(const struct comparison *comparison)
{
	size_t changes = 0;

	for (size_t i = 0; i < TOPIC_COUNT; i++)
		changes += comparison->topics[i].changed;
	return changes;
}

size_t comparison__regressions(const struct comparison *comparison)
{
	size_t regressions = comparison->setback != NULL;

	for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
		for (size_t i = 0; i < comparison->topics[topic].count; i++)
			regressions += pair__is_worse(&comparison->topics[topic].items[i]);
	return regressions;
}
