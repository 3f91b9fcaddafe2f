#include "analysis/exits/exit_costs.h"

#include <stdlib.h>

#include "analysis/time/native_time.h"

#define PARTS_PER_SAMPLE 1000
#define FEWEST_RANKED_SAMPLES 3
#define MOST_CALLERS 64
#define MOST_SHARERS 64

/* The parts of the keys of lines and of exits. */
enum {
	METHOD,
	OF_CALLEE, /* for a line, that an exit in a callee may explain it */
	LINE,
	SITE
};

/* The second part of a key in `parts`. */
#define SITE_OF_PART 1

bool exit_costs__may_explain(const struct profile *profile, const struct count *samples)
{
	uint32_t sign = samples->key.evidence;

	if (samples->key.kind != PLACE_INTERPRETER)
		return false;
	/* A method that only ZJIT's code calls has code that the VM knows nothing of. */
	return sign == SIGN_LEFT_JIT || sign == SIGN_TRACED ||
	       (process__runs_zjit(profile__process_of(profile, samples->key.thread)) &&
		sign >= SIGN_COLD);
}

static const struct tally_row *find(const struct tally *tally, const struct tally_row *row)
{
	return tally->count
		       ? bsearch(row, tally->rows, tally->count, sizeof(*row), tally_row__compare)
		       : NULL;
}

/* The rows from one key up to another. They stay the tally's. */
static struct tally rows_between(const struct tally *tally, struct tally_row from,
				 struct tally_row to)
{
	struct tally_row *first = tally__first_from(tally, &from);

	return (struct tally){ first, .count = tally__first_from(tally, &to) - first };
}

static struct tally rows_of_method(const struct tally *tally, uint64_t method)
{
	return rows_between(tally, (struct tally_row){ .key = { method } },
			    (struct tally_row){ .key = { method + 1 } });
}

/* The exits that leave each line of the methods in `lines` to the interpreter, by their sites. */
static struct tally find_exits(const struct profile *profile, const struct process_list *processes,
			       const struct tally *sites, const struct tally *lines)
{
	struct tally exits = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS) {
		struct tally_row row = site__of(profile, count, count->key.insn, 0);
		uint32_t stack = count->key.stack;

		if (count->key.kind != EXIT_KIND_SIDE)
			continue;
		for (int i = 0; i < MOST_CALLERS && stack != ROOT_STACK &&
				profile__leaf(profile, stack)->kind == FRAME_RUBY;
		     i++, stack = profile->stacks[stack].caller) {
			const struct frame *frame = profile__leaf(profile, stack);

			if (rows_of_method(lines, frame->method).count)
				TALLY_ADD(&exits, side_exits__estimate(profile, count),
					  frame->method, i > 0, frame->line,
					  find(sites, &row) - sites->rows);
		}
	}
	tally__merge(&exits);
	return exits;
}

/*
 * A method's own exit on an earlier line explains a line best, since its callees then exit from
 * under an interpreted frame. Next come callees on earlier lines, and later ones, as in a loop.
 */
static struct tally exits_of_line(const struct tally *all, const struct tally_row *line)
{
	const uint64_t lasts[] = { line->key[LINE] + 1, UINT64_MAX };
	struct tally exits = { 0 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(lasts) && !exits.count; i++) {
		struct tally_row first = { .key = { line->key[METHOD], i % 2 } }, end = first;

		end.key[LINE] = lasts[i / 2];
		if (first.key[OF_CALLEE] <= line->key[OF_CALLEE])
			exits = rows_between(all, first, end);
	}
	if (exits.count > MOST_SHARERS)
		exits = (struct tally){ exits.rows + exits.count - MOST_SHARERS,
					.count = MOST_SHARERS };
	return exits;
}

static void share_out(struct exit_costs *costs, const struct tally_row *line, struct tally exits)
{
	double total = 0;

	for (size_t i = 0; i < exits.count; i++)
		total += (double)exits.rows[i].count;
	for (size_t i = 0; total > 0 && i < exits.count; i++) {
		uint64_t site = exits.rows[i].key[SITE];
		uint64_t part = (uint64_t)((double)line->count * PARTS_PER_SAMPLE *
					   (double)exits.rows[i].count / total);

		costs->sites.rows[site].count += part;
		TALLY_ADD(&costs->parts, part, line->key[METHOD], site);
	}
}

static struct tally find_lines(const struct profile *profile, const struct process_list *processes,
			       const char **reason)
{
	struct tally lines = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_SAMPLES) {
		const struct frame *frame =
			profile__leaf(profile, profile__ruby_stack(profile, count->key.stack));

		if (exit_costs__may_explain(profile, count))
			TALLY_ADD(&lines, count->amount, frame->method,
				  count->key.evidence == SIGN_LEFT_JIT, frame->line);
		else if ((count->key.kind == PLACE_INTERPRETER ||
			  count->key.kind == PLACE_NATIVE) &&
			 !count->key.evidence)
			*reason = NO_DETAILS;
	}
	tally__merge(&lines);
	return lines;
}

struct exit_costs exit_costs__of(const struct profile *profile,
				 const struct process_list *processes)
{
	struct exit_costs costs = { .samples = process_list__total(processes, COUNTED_SAMPLES) };
	__cleanup(tally__free) struct tally lines = find_lines(profile, processes, &costs.reason);
	__cleanup(tally__free) struct tally exits = { 0 };

	if (!costs.samples)
		costs.reason = "there are no samples";
	if (costs.reason)
		return costs;
	FOR_EACH_COUNT(count, processes, COUNTED_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			tally__add(&costs.sites, site__of(profile, count, count->key.insn, 0));
	tally__merge(&costs.sites);
	exits = find_exits(profile, processes, &costs.sites, &lines);
	for (size_t i = 0; i < lines.count; i++)
		share_out(&costs, &lines.rows[i], exits_of_line(&exits, &lines.rows[i]));
	tally__merge(&costs.parts);
	return costs;
}

void exit_costs__free(struct exit_costs *costs)
{
	tally__free(&costs->sites);
	tally__free(&costs->parts);
}

double exit_costs__of_site(const struct exit_costs *costs, const struct tally_row *site)
{
	const struct tally_row *found = find(&costs->sites, site);

	return found ? (double)found->count / PARTS_PER_SAMPLE : 0;
}

const struct tally_row *exit_costs__main_site(const struct exit_costs *costs, uint32_t method)
{
	struct tally parts = rows_of_method(&costs->parts, method);
	const struct tally_row *most = NULL;

	for (size_t i = 0; i < parts.count; i++)
		if (!most || parts.rows[i].count > most->count)
			most = &parts.rows[i];
	return most ? &costs->sites.rows[most->key[SITE_OF_PART]] : NULL;
}

static int by_cost(const void *left, const void *right, void *costs)
{
	const struct tally_row *a = left, *b = right;
	double first = exit_costs__of_site(costs, a), second = exit_costs__of_site(costs, b);

	if (first != second && (first >= FEWEST_RANKED_SAMPLES || second >= FEWEST_RANKED_SAMPLES))
		return COMPARE(second, first);
	return COMPARE(b->count, a->count) ?: tally_row__compare(a, b);
}

void exit_costs__rank(const struct exit_costs *costs, struct tally *sites)
{
	if (costs->parts.count && sites->count)
		qsort_r(sites->rows, sites->count, sizeof(*sites->rows), by_cost, (void *)costs);
}

size_t exit_costs__order_shown(const struct exit_costs *costs, const struct profile *profile,
			       const struct exit_count *total, struct tally *sites, size_t limit)
{
	exit_costs__rank(costs, sites);
	return side_exits__order_shown(profile, total, sites, limit);
}
