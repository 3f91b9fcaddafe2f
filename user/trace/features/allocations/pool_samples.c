#include "trace/features/allocations/pool_samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/number_map.h"
#include "walker/hash.h"

/* At least this many stand for what passed while the probe was out. */
#define STAND_INS 32
/* They do for so many spans, or for so many times the last one's weight. */
#define MOST_IDLE_DIVISIONS 1
#define MOST_WEIGHTS 4.0
#define MOST_KEPT 512
/* With fewer for each step, a step could be unseen by chance. */
#define SAMPLES_PER_STEP 8
/* One that is too long for that must foretell half of the sites, and miss only one in this many. */
#define LONGEST_PERIOD MOST_KEPT
#define FORETOLD_PER_SURPRISE 16
/* More steps than this, and than half of all, show what the steps between them do. */
#define FAIR_STEPS 32
/* A longer period must explain the sites this much better. */
#define BETTER_BY 1.5
/* Each gives a surprise at most steps: see steps_of. */
#define SHIFTS_ALLOWED 2.0
#define MOST_DOUBT_FOR_SHIFTS 0.25

static uint64_t site_of(const struct allocation_record *sample)
{
	return mix(mix(sample->key.stack, sample->class.name), sample->class.form) | 1;
}

static uint64_t identity_of(const struct allocation_record *sample)
{
	const struct count_key *key = &sample->key;

	return mix(mix(mix(site_of(sample), key->thread), key->endpoint), key->request) | 1;
}

static size_t count_sites(const struct pool_samples *samples)
{
	__cleanup(number_map__free) struct number_map sites = { 0 };

	for (size_t i = 0; i < samples->count; i++)
		number_map__set(&sites, site_of(&samples->items[i]), 1);
	return sites.count;
}

/* Only a loop has the same few sites again and again. */
static bool may_be_loop(const struct pool_samples *samples)
{
	return samples->count >= STAND_INS && 2 * count_sites(samples) <= samples->count;
}

void pool_samples__add(struct pool_samples *samples, const struct allocation_record *sample)
{
	if (!samples->fresh && samples->count > 2UL * STAND_INS) {
		size_t kept = MIN(samples->count, may_be_loop(samples) ? MOST_KEPT : 2 * STAND_INS);

		memmove(samples->items, samples->items + samples->count - kept,
			kept * sizeof(*samples->items));
		samples->count = kept;
	}
	ARRAY_PUSH(samples->items, samples->count, samples->capacity, *sample);
	samples->fresh++;
	samples->until_review -= samples->until_review > 0;
}

struct fit {
	size_t repeats;	  /* samples at a step that had one before */
	size_t surprises; /* those of them with another site than that had */
};

static struct fit fit_of(const struct pool_samples *samples, size_t from, uint32_t period)
{
	uint64_t sites[LONGEST_PERIOD];
	struct fit fit = { 0 };

	memset(sites, 0, period * sizeof(*sites));
	for (size_t i = from; i < samples->count; i++) {
		uint64_t *last = &sites[samples->items[i].number % period];

		fit.repeats += *last != 0;
		fit.surprises += *last && *last != site_of(&samples->items[i]);
		*last = site_of(&samples->items[i]);
	}
	return fit;
}

/* The one that explains the sites best, or a divisor of it that does nearly as well. */
static uint32_t short_period(const struct pool_samples *samples, size_t from)
{
	size_t surprises[MOST_KEPT / SAMPLES_PER_STEP + 1] = { 0 };
	uint32_t best = 1, period = 1;

	for (uint32_t i = 1; i <= (samples->count - from) / SAMPLES_PER_STEP; i++) {
		surprises[i] = fit_of(samples, from, i).surprises;
		best = surprises[i] < surprises[best] ? i : best;
	}
	while (best % period || (double)surprises[period] > BETTER_BY * (double)surprises[best] +
								    SHIFTS_ALLOWED * (period - 1))
		period++;
	return period;
}

/* A GC that comes at regular steps makes the pages begin at the same few steps of any loop. */
static uint32_t long_period(const struct pool_samples *samples, size_t from)
{
	size_t count = samples->count - from;

	for (uint32_t period = count / SAMPLES_PER_STEP + 1; period <= count; period++) {
		struct fit fit = fit_of(samples, from, period);

		if (2 * fit.repeats >= count &&
		    FORETOLD_PER_SURPRISE * fit.surprises <= fit.repeats)
			return period;
	}
	return 0;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static void find_period(struct pool_samples *samples)
{
	size_t count = MIN(samples->count, MOST_KEPT), from = samples->count - count;
	uint64_t gap = 0;
	struct fit fit;

	samples->period = samples->step_gap = 1;
	samples->doubt = 1;
	samples->until_review = count / 4;
	if (!may_be_loop(samples))
		return;
	samples->period = short_period(samples, from);
	fit = fit_of(samples, from, samples->period);
	if (FORETOLD_PER_SURPRISE / 2 * fit.surprises > fit.repeats)
		samples->period = long_period(samples, from) ?: samples->period;
	fit = fit_of(samples, from, samples->period);
	samples->doubt = fmin(2.0 * (double)(fit.surprises + samples->period) / (double)count, 1);
	for (size_t i = from + 1; i < samples->count; i++)
		gap = common_divisor(samples->items[i].number - samples->items[i - 1].number, gap);
	samples->step_gap = MIN(gap / common_divisor(gap, samples->period), UINT32_MAX) ?: 1;
}

/* Samples with one stack, thread, endpoint and class have one part. */
struct division {
	struct pool_parts parts;
	struct number_map by_identity;
};

#define FOR_EACH_PART(part_, division)                                                            \
	for (const struct pool_part *part_ = (division)->parts.items; /* NOLINT(*-parentheses) */ \
	     (part_) && (part_) < (division)->parts.items + (division)->parts.count; (part_)++)

static struct pool_part *part_of(struct division *division, const struct allocation_record *sample)
{
	struct pool_parts *parts = &division->parts;
	uint64_t identity = sample ? identity_of(sample) : 2;

	if (!parts->items || !number_map__get(&division->by_identity, identity)) {
		ARRAY_PUSH(parts->items, parts->count, parts->capacity,
			   (struct pool_part){ .sample = sample });
		number_map__set(&division->by_identity, identity, parts->count);
	}
	return &parts->items[number_map__get(&division->by_identity, identity) - 1];
}

static void give(struct division *division, const struct allocation_record *sample, double objects,
		 double doubt)
{
	struct pool_part *part = part_of(division, sample);

	part->objects += objects;
	part->variance += sample ? objects * objects * doubt : 0;
}

/* The only step that has this site; else the period. */
static uint32_t step_with(const uint64_t *sites, uint32_t period, uint64_t site)
{
	uint32_t found = period, count = 0;

	for (uint32_t step = 0; step < period; step++) {
		found = sites[step] == site ? step : found;
		count += sites[step] == site;
	}
	return count == 1 ? found : period;
}

/*
 * Each sample's step; the caller frees them. An object from outside a loop, as when the JIT
 * compiles it, moves all later numbers on. Where that is rare, the next site shows by how much.
 */
static uint16_t *steps_of(const struct pool_samples *samples)
{
	uint16_t *steps = xcalloc(samples->count, sizeof(*steps));
	uint64_t sites[LONGEST_PERIOD] = { 0 };
	uint32_t period = samples->period, shift = 0;

	for (size_t i = 0; period > 1 && i < samples->count; i++) {
		uint64_t site = site_of(&samples->items[i]);
		uint32_t step = (samples->items[i].number + shift) % period, known = period;

		if (sites[step] != site && samples->doubt <= MOST_DOUBT_FOR_SHIFTS && sites[step])
			known = step_with(sites, period, site);
		if (known < period) {
			shift = (shift + period + known - step) % period;
			step = known;
		}
		sites[step] = site;
		steps[i] = step;
	}
	return steps;
}

/* How many steps each one stands for: itself, and those of no sample that it is the nearest to. */
static void spread_steps(const struct allocation_record *const *latest, uint32_t period,
			 double *widths)
{
	uint32_t last = period - 1;

	while (!latest[last])
		last--;
	for (uint32_t step = 0; step < period; step++) {
		double half = ((step + period - last - 1) % period + 1) / 2.0;

		if (!latest[step])
			continue;
		widths[last] += half;
		widths[step] += half;
		last = step;
	}
}

/* Among the samples from `from` up to `until`. A step that none of them has takes its last one. */
static struct division shares_of(const struct pool_samples *samples, size_t from, size_t until)
{
	const struct allocation_record *latest[LONGEST_PERIOD] = { 0 };
	double weights[LONGEST_PERIOD] = { 0 }, widths[LONGEST_PERIOD] = { 0 };
	double each = 1.0 / samples->period / samples->step_gap, doubt = samples->doubt;
	struct division shares = { 0 };
	__cleanup(cleanup_free) uint16_t *step_of = steps_of(samples);
	uint32_t steps = 0;

	for (size_t i = 0; i < until; i++) {
		size_t step = step_of[i];

		steps += !latest[step];
		latest[step] = &samples->items[i];
		weights[step] += i >= from ? samples->items[i].weight : 0;
	}
	if (steps > MAX(FAIR_STEPS, samples->period / 2)) {
		spread_steps(latest, samples->period, widths);
		doubt = fmax(doubt, 1 - (double)steps / samples->period);
	} else {
		for (size_t step = 0; step < samples->period; step++)
			widths[step] = 1;
	}
	for (size_t i = from; i < until; i++)
		give(&shares, &samples->items[i],
		     each * widths[step_of[i]] * samples->items[i].weight / weights[step_of[i]],
		     doubt);
	for (size_t step = 0; step < samples->period; step++)
		if (weights[step] <= 0 && widths[step] > 0)
			give(&shares, latest[step], each * widths[step], doubt);
	if (samples->step_gap > 1)
		give(&shares, NULL, 1 - 1.0 / samples->step_gap, 0);
	return shares;
}

static void division__free(struct division *division)
{
	free(division->parts.items);
	number_map__free(&division->by_identity);
}

static void add_shares(struct division *division, const struct division *shares, double objects)
{
	FOR_EACH_PART(share, shares) {
		struct pool_part *part = part_of(division, share->sample);

		part->objects += objects * share->objects;
		part->variance += objects * objects * share->variance;
		part->is_hidden = !share->sample;
	}
}

static double share_of(const struct division *shares, const struct allocation_record *sample)
{
	uint32_t number = sample ? number_map__get(&shares->by_identity, identity_of(sample)) : 0;

	return number && shares->parts.items ? shares->parts.items[number - 1].objects : 0;
}

/*
 * The last samples stand in for objects that the probe did not see. Those may differ from them by
 * as much as they differ from the last ones of the span before.
 */
static void add_unseen(const struct pool_samples *samples, struct division *division,
		       double objects)
{
	size_t turn = samples->count - MIN(samples->count, samples->last_turn);
	__cleanup(division__free) struct division now =
		shares_of(samples, samples->count - MIN(samples->count, STAND_INS), samples->count);
	__cleanup(division__free) struct division before = { 0 };

	if (turn)
		before = shares_of(samples, turn - MIN(turn, STAND_INS), turn);
	add_shares(division, &now, objects);
	FOR_EACH_PART(share, &now) {
		double change = objects * (share->objects - share_of(&before, share->sample));

		part_of(division, share->sample)->variance +=
			fmax(change * change / 2 - objects * objects * share->variance, 0);
	}
}

/* Whether the last samples are recent, or so few objects have come since that none was due. */
static bool can_stand_in(const struct pool_samples *samples, double objects)
{
	return samples->count &&
	       (samples->idle_divisions <= MOST_IDLE_DIVISIONS ||
		samples->stood_for + objects <=
			MOST_WEIGHTS * samples->items[samples->count - 1].weight + MOST_PER_PAGE);
}

double pool_samples__weight(const struct pool_samples *samples)
{
	double weight = 0;

	for (size_t i = samples->count - samples->fresh; i < samples->count; i++)
		weight += samples->items[i].weight;
	return weight;
}

struct pool_parts pool_samples__divide(struct pool_samples *samples, double objects)
{
	struct division division = { 0 };
	double seen = pool_samples__weight(samples);

	if (!samples->until_review)
		find_period(samples);
	/* What follows the last sample is usually less than it stands for. */
	if (samples->fresh && objects <= seen + 2.0 * samples->items[samples->count - 1].weight)
		seen = objects;
	samples->idle_divisions = samples->fresh ? 0 : samples->idle_divisions + 1;
	if (samples->fresh) {
		__cleanup(division__free) struct division fresh =
			shares_of(samples, samples->count - samples->fresh, samples->count);

		add_shares(&division, &fresh, seen);
		samples->last_turn = samples->fresh;
		samples->stood_for = 0;
	}
	if (objects > seen && can_stand_in(samples, objects - seen))
		add_unseen(samples, &division, objects - seen);
	else if (objects > seen)
		give(&division, NULL, objects - seen, 0);
	samples->stood_for += objects - seen;
	samples->fresh = 0;
	number_map__free(&division.by_identity);
	return division.parts;
}

void pool_samples__free(struct pool_samples *samples)
{
	free(samples->items);
	*samples = (struct pool_samples){ 0 };
}
