#include "analysis/diff/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/place_share.h"

#define OVERALL_FIGURES (PLACE_COUNT + 6)
/* So few more side exits cost nothing, in a recording of any length. */
#define LEAST_COSTLY_EXITS 100

/* The exits of one instruction in one method. */
struct site {
	const char *insn;
	uint32_t method;
	struct exit_sum sums[SIDE_COUNT];
	uint64_t busiest[SIDE_COUNT];
	int64_t lines[SIDE_COUNT];
};

struct sites {
	struct interner keys;
	struct site *items;
	size_t count, capacity;
};

enum change pair__judge(const struct pair *pair)
{
	static const double least[UNIT_COUNT] = { [UNIT_SHARE] = LEAST_POINTS,
						  [UNIT_CPU] = LEAST_POINTS,
						  [UNIT_THREAD] = LEAST_POINTS,
						  [UNIT_SECONDS] = LEAST_SECONDS };

	return figure__judge(pair->figures[OLD], pair->figures[NEW], least[pair->unit],
			     pair->unit == UNIT_SHARE ? 0 : LEAST_SHARE);
}

void pairs__add(struct pairs *pairs, struct pair pair)
{
	pairs->changed += change__is_real(pair.verdict);
	pairs->undecided += pair.verdict == CHANGE_UNDECIDED;
	ARRAY_PUSH(pairs->items, pairs->count, pairs->capacity, pair);
}

void pairs__add_judged(struct pairs *pairs, struct pair pair)
{
	pair.verdict = pair__judge(&pair);
	pairs__add(pairs, pair);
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

static void add_overall(struct comparison *comparison, const struct exit_count *exits)
{
#define AS_PLACE_KEY(name, number, key) [number] = (key),
	static const char *const places[PLACE_COUNT] = { PLACES(AS_PLACE_KEY) };
	const struct profile *const *profiles = comparison->matching.profiles;
	struct pairs *pairs = &comparison->topics[TOPIC_OVERALL];
	double margin = figure__margin(OVERALL_FIGURES);
	const char *no_gc[SIDE_COUNT];

	FOR_EACH_SIDE(side)
		no_gc[side] = place_share__why_unknown_in(&comparison->processes[side], PLACE_GC);
	comparison__add_overall_times(comparison, margin);
	for (size_t place = 0; place < PLACE_COUNT; place++) {
		struct pair share = { places[place], NO_METHOD, .unit = UNIT_SHARE };

		FOR_EACH_SIDE(side) {
			const char *reason =
				place_share__why_unknown_in(&comparison->processes[side], place);
			uint64_t samples = 0;

			if (place == PLACE_NATIVE && !no_gc[OLD] != !no_gc[NEW])
				reason = no_gc[side];
			for (size_t i = 0; i < comparison->processes[side].count; i++)
				samples += comparison->processes[side].items[i]->samples[place];
			share.figures[side] =
				reason ? figure__unknown(reason)
				       : figure__share(samples,
						       profiles[side]->totals[COUNTED_SAMPLES],
						       margin);
		}
		pairs__add_judged(pairs, share);
	}
	add_overall_exits(comparison, exits, margin);
}

/* Indexed by the matching's methods. */
static struct method_time *times_of(const struct comparison *comparison, enum side side)
{
	const struct matching *matching = &comparison->matching;
	const struct profile *profile = matching->profiles[side];
	__cleanup(cleanup_free) uint32_t *keys = xcalloc(profile->frame_count, sizeof(*keys));
	__cleanup(cleanup_free) struct method_time *by_frame = NULL;
	struct method_time *times = xcalloc(matching->count, sizeof(*times));

	for (size_t i = 0; i < profile->frame_count; i++)
		keys[i] = matching->methods[matching->of_frame[side][i]].frames[side] -
			  profile->frames;
	by_frame = methods__times_by(profile, &comparison->processes[side], keys);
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

static struct site *site_at(struct sites *sites, uint32_t method, const char *insn)
{
	__cleanup(cleanup_free) char *key = xasprintf("%u %s", method, insn);
	uint32_t number = interner__add_string(&sites->keys, key);

	if (number == sites->count)
		ARRAY_PUSH(sites->items, sites->count, sites->capacity,
			   (struct site){ .insn = insn, .method = method });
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

static void gather_sites(struct sites *sites, const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	struct matched_side matched = { &comparison->matching, side };
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by(profile, &comparison->processes[side], make_site_key, &matched);
	__cleanup(tally__free) struct tally lines = { 0 };

	FOR_EACH_COUNT(count, &comparison->processes[side], COUNTED_EXITS) {
		uint64_t key[TALLY_KEY_PARTS] = { 0 };
		struct site *site;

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
		struct site *site = &sites->items[lines.rows[i].key[0]];

		if (lines.rows[i].count <= site->busiest[side])
			continue;
		site->busiest[side] = lines.rows[i].count;
		site->lines[side] = (int64_t)lines.rows[i].key[1];
	}
}

static void add_exits(struct comparison *comparison, const struct exit_count *exits)
{
	struct pairs *pairs = &comparison->topics[TOPIC_EXITS];
	struct sites sites = { 0 };
	double margin;

	FOR_EACH_SIDE(side)
		pairs->reasons[side] = exits[side].counted ? NULL : exits[side].reason;
	if (pairs->reasons[OLD] || pairs->reasons[NEW])
		return;
	FOR_EACH_SIDE(side)
		gather_sites(&sites, comparison, side);
	margin = figure__margin(sites.count);
	for (size_t i = 0; i < sites.count; i++) {
		const struct site *site = &sites.items[i];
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

/* Counters have no common unit, so theirs is the gap as a share. */
static double gap_of(const struct pair *pair)
{
	double before = pair->figures[OLD].value, after = pair->figures[NEW].value;
	double larger = fmax(before, after);

	/* A lower bound says nothing of how large a gap is, but for what the ranges prove. */
	if (pair->figures[OLD].kind == FIGURE_AT_LEAST ||
	    pair->figures[NEW].kind == FIGURE_AT_LEAST)
		return fmax(fmax(pair->figures[NEW].low - pair->figures[OLD].high,
				 pair->figures[OLD].low - pair->figures[NEW].high),
			    0);
	return fabs(after - before) / (pair->method == NO_METHOD && larger > 0 ? larger : 1);
}

static int rank_of(const struct pair *pair)
{
	return change__is_real(pair->verdict) ? 0 : pair->verdict == CHANGE_UNDECIDED ? 1 : 2;
}

static int changes_first(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	int order = COMPARE(rank_of(a), rank_of(b));

	order = order ?: COMPARE(a->method != NO_METHOD, b->method != NO_METHOD);
	order = order ?: COMPARE(gap_of(b), gap_of(a));
	order = order ?: COMPARE(a->method, b->method);
	return order ?: strcmp(a->name ?: "", b->name ?: "");
}

/* Such a run can look no dearer, since it has not done all of its work. */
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
		for (size_t i = 0; i < all->count; i++)
			comparison.has_start_up[side] |=
				all->items[i]->from_birth && !all->items[i]->forked;
		comparison.of_whole_runs &=
			comparison.has_start_up[side] && caveats__is_whole_run(profile, all);
		comparison.cpu[side] = cpu_time__of(profile, all);
		exits[side] = side_exits__count(profile, all);
		times[side] = times_of(&comparison, side);
	}
	comparison.setback = setback_of(&comparison);
	add_overall(&comparison, exits);
	comparison__add_cpu_times(&comparison, times);
	comparison__add_waits(&comparison);
	add_methods(&comparison, TOPIC_SELF, times);
	add_methods(&comparison, TOPIC_TOTAL, times);
	add_exits(&comparison, exits);
	comparison__add_stats(&comparison);
	comparison__add_compiles(&comparison);
	for (size_t i = TOPIC_OVERALL + 1; i < TOPIC_COUNT; i++)
		if (comparison.topics[i].items)
			qsort(comparison.topics[i].items, comparison.topics[i].count,
			      sizeof(struct pair), changes_first);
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
