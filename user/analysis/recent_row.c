#include "analysis/recent_row.h"

#include <math.h>

#include "analysis/cpu_time.h"

#define SHORTEST_SPAN_NS (200 * NS_PER_MS)
/* No honest estimate comes near this, and it keeps every sum of them in range. */
#define MAX_ESTIMATE 1e12

static uint64_t amount_of(const struct exit_count *all, struct exit_sum sum)
{
	return (uint64_t)llround(fmin(sum.seen + (all->estimated ? sum.beyond : 0), MAX_ESTIMATE));
}

static void estimate(struct exit_count *exits, const struct profile *code,
		     const struct process *process, const struct sample_sums *sums)
{
	exits->reason = process->counting.reason ?: "counting began in this time";
	if (process->counting.now || window_totals__own_ns(&process->windows) <= 0)
		return;
	exits->is_bounded = true;
	exits->sum = (struct exit_sum){ 0 };
	exit_sum__add(&exits->sum, &process->windows, sums);
	exit_doubt__add(&exits->doubt, &process->windows, sums,
			side_exits__interpreter_ns(code, process));
	exits->site_doubt = exits->doubt;
	exits->estimated =
		figure__is_narrow(exit_sum__figure(exits->sum, &exits->doubt, MARGIN_95));
	if (!exits->estimated)
		exits->reason = exit_doubt__reason(&exits->doubt);
}

static struct exit_count exits_of(const struct recent_row *row, const struct profile *code,
				  const struct recent_span *span)
{
	const struct process *process = row->process;
	const struct counting *counting = &process->counting;
	struct exit_count exits = { .reason = side_exits__why_not_counted(code, process) };
	struct sample_sums sums = side_exits__sums(process);

	if (!exits.reason && row->seconds <= 0)
		exits.reason = "it has only just appeared";
	if (exits.reason)
		return exits;
	exits.seen = process->totals[COUNTED_EXITS];
	exits.sum.seen = sums.seen;
	if (span->lost[LOSS_EXITS])
		exits.reason = "some exits were lost";
	else if (counting->now && (counting->changed_ns <= span->from_ns ||
				   counting->changed_ns <= process->since_ns))
		exits.exact = exits.is_bounded = true;
	else
		estimate(&exits, code, process, &sums);
	exits.scaled = exits.estimated;
	exits.ranks = side_exits__has_total(&exits);
	/* "At least none" says nothing. */
	exits.counted = side_exits__has_total(&exits) || exits.seen;
	exits.by_kind[EXIT_KIND_SIDE] = amount_of(&exits, exits.sum);
	return exits;
}

static double seconds_between(uint64_t from_ns, uint64_t until_ns)
{
	return until_ns > from_ns && until_ns - from_ns >= SHORTEST_SPAN_NS
		       ? (double)(until_ns - from_ns) / NS_PER_S
		       : 0;
}

double recent_span__seconds(const struct recent_span *span)
{
	return seconds_between(span->from_ns, span->until_ns);
}

static struct recent_row row_of(const struct profile *code, const struct recent_span *span,
				const struct process *process)
{
	uint64_t from_ns = process->since_ns > span->from_ns ? process->since_ns : span->from_ns;
	double cpu_s = cpu_time__of(code, ALONE(process)).seconds;
	struct recent_row row = { .id = recent__id_of(process), .process = process, .cpu = -1 };

	row.seconds = seconds_between(from_ns, span->until_ns);
	if (row.seconds > 0 && cpu_s >= 0)
		row.cpu = cpu_s / row.seconds;
	row.exits = exits_of(&row, code, span);
	return row;
}

struct recent_row *recent_rows__of(const struct recent *recent, size_t *count)
{
	__cleanup(process_list__free) struct process_list all = recent__processes(recent);
	struct recent_row *rows = xcalloc(all.count, sizeof(*rows));
	struct recent_span span = recent__span(recent);

	for (*count = 0; *count < all.count; ++*count)
		rows[*count] = row_of(recent__code(recent), &span, all.items[*count]);
	return rows;
}

struct tally recent_row__exit_sites(const struct recent_row *row, const struct exit_parts *parts)
{
	struct tally sites = { 0 };

	for (size_t i = 0; i < parts->count; i++) {
		struct tally_row site = { .count = amount_of(&row->exits, parts->items[i].sum) };

		memcpy(site.key, parts->items[i].key, sizeof(site.key));
		tally__add(&sites, site);
	}
	tally__rank(&sites);
	return sites;
}
