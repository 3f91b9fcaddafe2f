#include "profile/recent_row.h"

#include <math.h>

#include "profile/side_exits.h"

#define SHORTEST_SPAN_NS (200 * NS_PER_MS)
/* No honest estimate comes near this, and it keeps every sum of them in range. */
#define MAX_ESTIMATE 1e12

static double exits_of(const struct recent_row *row, const struct count *count)
{
	if (row->exits_are != RATE_ESTIMATED)
		return (double)count->amount;
	return fmin(count->estimate * row->exit_scale, MAX_ESTIMATE);
}

/* A gap is only told of with the window that follows it, so the samples say what is untold. */
static const char *estimate(struct recent_row *row, struct window_totals windows)
{
	const char *inexact = row->process->counting.reason ?: "counting began in this time";
	double known_ns = windows.counted_ns + windows.skipped_ns;
	double sampled_ns = row->cpu * row->seconds * NS_PER_S - windows.probe_ns;

	if (row->process->counting.now || known_ns <= 0)
		return inexact;
	windows.unknown_ns = fmax(windows.unknown_ns, sampled_ns - known_ns);
	row->exit_scale = side_exits__own_cpu_ns(&windows) / known_ns;
	return window_totals__why_unfair(&windows, inexact);
}

static void judge_exits(struct recent_row *row, const struct profile *code,
			const struct recent_span *span, const struct window_totals *windows)
{
	const struct process *process = row->process;
	const struct counting *counting = &process->counting;

	row->exits_reason = side_exits__why_not_counted(code, process);
	if (!row->exits_reason && row->seconds <= 0)
		row->exits_reason = "it has only just appeared";
	if (row->exits_reason)
		return;
	if (span->lost[LOSS_EXITS]) {
		row->exits_reason = "some exits were lost";
	} else if (counting->now && (counting->changed_ns <= span->from_ns ||
				     counting->changed_ns <= process->since_ns)) {
		row->exits_are = RATE_EXACT;
		return;
	} else {
		row->exits_reason = estimate(row, *windows);
	}
	/* "At least none" says nothing. */
	if (!row->exits_reason)
		row->exits_are = RATE_ESTIMATED;
	else if (process->totals[MEASURE_EXITS])
		row->exits_are = RATE_AT_LEAST;
}

struct recent_row recent_row__of(const struct profile *code, const struct recent_span *span,
				 const struct process *process, const struct window_totals *windows)
{
	uint64_t from_ns = process->since_ns > span->from_ns ? process->since_ns : span->from_ns;
	struct recent_row row = { .process = process, .cpu = -1 };
	struct process_list alone = { &process, 1 };

	if (span->until_ns > from_ns && span->until_ns - from_ns >= SHORTEST_SPAN_NS)
		row.seconds = (double)(span->until_ns - from_ns) / NS_PER_S;
	if (row.seconds > 0 && code->rate_hz)
		row.cpu = (double)process->totals[MEASURE_SAMPLES] / (double)code->rate_hz /
			  row.seconds;
	judge_exits(&row, code, span, windows);
	FOR_EACH_COUNT(count, &alone, MEASURE_EXITS)
		row.exits += exits_of(&row, count);
	return row;
}

struct tally recent_row__exit_sites(const struct profile *code, const struct recent_row *row)
{
	const struct process *process = row->process;
	struct process_list alone = { &process, 1 };
	struct tally sites = { 0 };

	FOR_EACH_COUNT(count, &alone, MEASURE_EXITS) {
		const struct frame *frame = profile__leaf(code, count->key.stack);

		TALLY_ADD(&sites, (uint64_t)llround(exits_of(row, count)), count->key.insn,
			  frame->label, frame->path, (uint64_t)frame->line);
	}
	tally__rank(&sites);
	return sites;
}
