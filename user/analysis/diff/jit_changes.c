/* A comparison's topics on the JIT's own work: its counters, and its compilations. */
#include <stdlib.h>

#include "analysis/compiles.h"
#include "analysis/diff/comparison.h"
#include "analysis/jit_stats.h"
#include "profile/jit_counters.h"

#define NO_COUNTER "its Ruby does not keep this counter"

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

/* It says how much there is, and not how often something happened. */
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
	if (is_level(name)) {
		pair.verdict = pair__judge(&pair);
		pairs__add(&comparison->topics[TOPIC_STATS], pair);
	} else {
		add_totals(comparison, TOPIC_STATS, pair);
	}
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
		pair.verdict = pair__judge(&pair);
		if (stats[OLD].derived[ratios[i]].applies || stats[NEW].derived[ratios[i]].applies)
			pairs__add(pairs, pair);
	}
}

void comparison__add_stats(struct comparison *comparison)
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

static bool runs_no_jit(const struct process *process)
{
	return process__runs_no_jit(process) && !process->compiles.count;
}

static struct compiled compiled_of(const struct comparison *comparison, enum side side)
{
	const struct matching *matching = &comparison->matching;
	const struct profile *profile = matching->profiles[side];
	struct compiled compiled = { .by_method = xcalloc(matching->count, sizeof(uint64_t)) };
	struct compile_coverage *sum = &compiled.coverage;

	for (size_t i = 0; i < comparison->processes[side].count; i++) {
		const struct process *process = comparison->processes[side].items[i];
		struct compile_coverage coverage = compiles__coverage(profile, process);

		if (runs_no_jit(process))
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

void comparison__add_compiles(struct comparison *comparison)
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
