#include "analysis/diff/app_changes.h"

#include <stdlib.h>

#include "analysis/app/endpoints.h"
#include "analysis/app/own_lines.h"
#include "analysis/diff/endpoint_growth.h"

/* Under full load, a large endpoint that gets slower gains little, as all requests get fewer. */
#define LEAST_GROWTH 1.05

static struct pair share_pair(const struct matching *matching, const uint64_t *samples,
			      double margin)
{
	struct pair pair = { .method = NO_METHOD, .unit = UNIT_SHARE };

	FOR_EACH_SIDE(side)
		pair.figures[side] = figure__share(
			samples[side], matching->profiles[side]->totals[COUNTED_SAMPLES], margin);
	return pair;
}

/*
 * An endpoint's share also grows when another gets faster. So its own CPU time must have grown, and
 * by more than is usual among the others, of which the one that fell most has no say. Beside only
 * one other, all CPU time must have grown with it.
 */
static bool has_got_worse(const struct endpoint_samples *items, size_t count, size_t index,
			  const double *cpu_of_sample, double all_growth)
{
	__cleanup(cleanup_free) struct endpoint_samples *others = xcalloc(count, sizeof(*others));
	double before = (double)items[index].samples[OLD] * cpu_of_sample[OLD];
	double after = (double)items[index].samples[NEW] * cpu_of_sample[NEW];
	size_t known = 0;

	if (after < LEAST_GROWTH * before)
		return false;
	for (size_t i = 0; i < count; i++)
		if (i != index && items[i].samples[OLD] && items[i].samples[NEW])
			others[known++] = items[i];
	if (known < 2)
		return all_growth >= (after - before) / 2;
	endpoint_growth__typical(others, known);
	return endpoint_growth__ratio(&items[index]) >=
	       LEAST_EXCESS * endpoint_growth__typical(others + 1, known - 1);
}

enum {
	LINE_METHOD,
	LINE_OFFSET, /* from the method's first, since code above it may have changed */
	LINE_SIDE,
	LINE_NUMBER
};

static struct stack_weights samples_of(const struct profile *profile,
				       const struct process_list *processes, const char *endpoint)
{
	uint32_t name = UINT32_MAX;

	if (!endpoint)
		return stack_weights__of(MEASURE_CPU, profile, processes);
	for (size_t i = 0; i < profile->thread_count; i++)
		if (strcmp(profile__name(profile, profile->threads[i].endpoint), endpoint) == 0)
			name = profile->threads[i].endpoint;
	return stack_weights__in_endpoint(MEASURE_CPU, profile, processes, name);
}

static void gather_lines(struct tally *lines, const struct matching *matching,
			 const struct process_list *processes, enum side side, const char *endpoint)
{
	const struct profile *profile = matching->profiles[side];
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);
	__cleanup(stack_weights__free) struct stack_weights samples =
		samples_of(profile, processes, endpoint);
	__cleanup(own_lines__free) struct own_lines own = own_lines__of(profile, origins, &samples);

	FOR_EACH_ROW(row, &own.lines) {
		const struct frame *frame = &profile->frames[row->key[0]];

		TALLY_ADD(lines, row->count, matching->of_frame[side][row->key[0]],
			  (uint64_t)frame->line - (uint64_t)frame->first_line, side,
			  (uint64_t)frame->line);
	}
}

/* Takes the rows of one method, and gives its pair, at the line that changed most in its way. */
static struct pair method_pair(const struct matching *matching, const struct tally_row *rows,
			       size_t count, double margin)
{
	uint64_t samples[SIDE_COUNT] = { 0 };
	double most = 0, growth = 0;
	struct pair pair;

	for (size_t i = 0; i < count; i++)
		samples[rows[i].key[LINE_SIDE]] += rows[i].count;
	pair = share_pair(matching, samples, margin);
	pair.method = (uint32_t)rows[0].key[LINE_METHOD];
	for (size_t i = 0; i < count; i++) {
		enum side side = rows[i].key[LINE_SIDE];

		growth += (side == NEW ? 1 : -1) * (double)rows[i].count /
			  (double)matching->profiles[side]->totals[COUNTED_SAMPLES];
		if (i + 1 < count && rows[i + 1].key[LINE_OFFSET] == rows[i].key[LINE_OFFSET])
			continue;
		if (rows[i].key[LINE_NUMBER] && growth * pair__growth(&pair) > most) {
			most = growth * pair__growth(&pair);
			pair.lines[side] = (int64_t)rows[i].key[LINE_NUMBER];
			pair.lines[!side] = 0;
		}
		growth = 0;
	}
	return pair;
}

static void add_lines(struct pairs *pairs, const struct matching *matching,
		      const struct process_list *processes)
{
	__cleanup(tally__free) struct tally lines = { 0 };

	FOR_EACH_SIDE(side)
		gather_lines(&lines, matching, &processes[side], side, pairs->endpoint);
	tally__merge(&lines);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		struct pair pair;

		while (end < lines.count &&
		       lines.rows[end].key[LINE_METHOD] == lines.rows[first].key[LINE_METHOD])
			end++;
		pair = method_pair(matching, lines.rows + first, end - first,
				   figure__margin(lines.count));
		pair.verdict = pair__judge(&pair);
		pair.leads = pair.verdict == CHANGE_UP;
		pairs__add(pairs, pair);
	}
}

/* A line that has surely grown bears out a likely growth, unless another fell, as after a rename.
 */
static bool has_grown_by_a_line(const struct matching *matching,
				const struct process_list *processes,
				const struct endpoint_samples *endpoint)
{
	struct pair likely = share_pair(matching, endpoint->samples, MARGIN_95);
	struct pairs lines = { .endpoint = endpoint->name };
	size_t grown = 0;

	if (pair__judge(&likely) != CHANGE_UP)
		return false;
	add_lines(&lines, matching, processes);
	for (size_t i = 0; i < lines.count; i++)
		grown += lines.items[i].verdict == CHANGE_UP;
	free(lines.items);
	return grown && grown == lines.changed;
}

static void add_endpoints(struct pairs *pairs, const struct matching *matching,
			  const struct process_list *processes, const struct endpoint_times *times,
			  const double *cpu)
{
	__cleanup(cleanup_free) struct endpoint_samples *items =
		xcalloc(times[OLD].count + times[NEW].count, sizeof(*items));
	__cleanup(interner__free) struct interner names = { 0 };
	double of_sample[] = { cpu[OLD] / (double)times[OLD].samples,
			       cpu[NEW] / (double)times[NEW].samples };

	FOR_EACH_SIDE(side)
		for (size_t i = 0; i < times[side].count; i++) {
			const char *name =
				profile__name(matching->profiles[side], times[side].items[i].name);
			struct endpoint_samples *item = &items[interner__add_string(&names, name)];

			item->name = name;
			item->samples[side] = times[side].items[i].samples;
		}
	for (size_t i = 0; i < names.count; i++) {
		struct pair pair =
			share_pair(matching, items[i].samples, figure__margin(names.count));

		pair.name = items[i].name;
		pair.verdict = pair__judge(&pair);
		if (pair.verdict == CHANGE_SAME &&
		    has_grown_by_a_line(matching, processes, &items[i]))
			pair.verdict = CHANGE_UP;
		pair.is_cost = pair.verdict == CHANGE_UP &&
			       has_got_worse(items, names.count, i, of_sample, cpu[NEW] - cpu[OLD]);
		pair.leads = pair__is_worse(&pair);
		pairs__add(pairs, pair);
	}
}

void app_changes__add(const struct matching *matching, const struct process_list *processes,
		      const double *cpu, struct pairs *endpoints, struct pairs *lines)
{
	struct endpoint_times times[SIDE_COUNT];

	FOR_EACH_SIDE(side) {
		const struct profile *profile = matching->profiles[side];

		times[side] = endpoints__times(profile, NULL, &processes[side]);
		lines->reasons[side] =
			profile->totals[COUNTED_SAMPLES] ? NULL : "it has no samples";
		endpoints->reasons[side] = lines->reasons[side] ?: times[side].reason;
	}
	if (times[OLD].count + times[NEW].count > 0) {
		if (!endpoints->reasons[OLD] && !endpoints->reasons[NEW])
			add_endpoints(endpoints, matching, processes, times, cpu);
		pairs__sort(endpoints);
		if (endpoints->count && pair__is_worse(&endpoints->items[0]))
			lines->endpoint = endpoints->items[0].name;
		if (!lines->reasons[OLD] && !lines->reasons[NEW])
			add_lines(lines, matching, processes);
	}
	FOR_EACH_SIDE(side)
		endpoint_times__free(&times[side]);
}
