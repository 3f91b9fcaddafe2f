#include "analysis/findings/wait_findings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/waits/repeated_calls.h"
#include "analysis/waits/wait_lines.h"
#include "profile/names.h"

/* Of all wall-clock time. Threads that share a GVL or a CPU always wait a little for those. */
#define LINE_SHARE 0.05
#define CONTENTION_SHARE 0.2
#define LEAST_NS (100.0 * NS_PER_MS)
#define FEWEST_OBSERVATIONS 2 /* of equal weight, where waits are estimates */
#define FEWEST_WAITS 15	      /* for a mean, which those that the recording cuts would spoil */
#define MOST_LINES 20

#define MANY_CALLS 5 /* in a request */
/* With turns this long on average, a holder of the GVL does not let go until it must. */
#define LONG_TURN_NS (20.0 * NS_PER_MS)
#define HOG_SHARE 0.5

struct wait_search {
	struct finding_search *search;
	const struct profile *profile;
	double explained_gvl_ns; /* by findings on lines */
};

static bool matters(const struct wait_search *waits, enum wait kind, double ns, double share)
{
	const struct wait_times *times = &waits->search->waits;

	return ns >= LEAST_NS && ns >= share * times->busy_ns &&
	       ns * ns >= FEWEST_OBSERVATIONS * times->squares[kind];
}

static struct finding finding_of(const struct wait_search *waits, const char *kind, double ns,
				 uint32_t frame, const char *advice)
{
	return (struct finding){ kind, ns * (double)waits->profile->rate_hz / NS_PER_S, frame,
				 .advice = advice, .is_of_wall = true };
}

static uint32_t endpoint_of(const struct wait_search *waits, const struct count *count)
{
	return waits->profile->threads[count->key.thread].endpoint;
}

/* What one of the application's lines does, with the library code under it. */
struct line_waits {
	double all_ns, gvl_ns; /* the first has its CPU time too */
};

static struct line_waits waits_of_line(const struct wait_search *waits, uint32_t frame)
{
	const struct profile *profile = waits->profile;
	const struct origins *origins = waits->search->origins;
	struct line_waits line = { 0 };

	FOR_EACH_PROCESS(process, waits->search->processes)
		for (size_t at = 0; at < process->count_count; at++) {
			const struct count *count = &process->counts[at];
			double amount = (double)count->amount;

			if (origins__own_frame(origins, count->key.stack) != frame)
				continue;
			if (count->key.type == COUNTED_SAMPLES)
				line.all_ns += amount * NS_PER_S / (double)profile->rate_hz;
			if (count->key.type == COUNTED_WAITS) {
				line.all_ns += amount;
				line.gvl_ns += count->key.kind == WAIT_GVL ? amount : 0;
			}
		}
	return line;
}

static bool is_database(const struct origin_time *spender)
{
	return text__is_among(spender->name, WORDS("activerecord", "pg", "mysql2", "trilogy",
						   "sequel", "mongo", "mongoid"));
}

/* Returns whether that is what the line does. */
static bool add_many_calls(struct wait_search *waits, const struct repeated_calls *calls)
{
	struct line_waits line = waits_of_line(waits, calls->frame);
	bool is_query = is_database(calls->spender);
	struct finding finding = finding_of(
		waits, is_query ? "n_plus_one" : "repeated_io", line.all_ns, calls->frame,
		is_query ? "Load the records together, with `includes` or `preload`, or ask once "
			   "for all of them."
			 : "Send them together, in a batch or a pipeline, or keep the answers.");

	if (calls->per_request < MANY_CALLS || !matters(waits, WAIT_IO, line.all_ns, LINE_SHARE))
		return false;
	finding.per_request = calls->per_request;
	waits->explained_gvl_ns += line.gvl_ns;
	finding_search__add(
		waits->search, finding,
		"This line makes about %s %s in each %s, through %s, and waits for each.",
		words__number((uint64_t)llround(fmin(calls->per_request, LARGEST_FIGURE))).text,
		is_query ? "queries" : "calls", profile__name(waits->profile, calls->endpoint),
		calls->spender->name);
	return true;
}

/* To two digits, since the number of waits may be an estimate. */
static struct words each_time(double ms)
{
	double step = pow(10, floor(log10(fmax(ms, 0.001))) - 1);

	return words__format(", for about %.15g ms each time", round(ms / step) * step);
}

static void add_blocking(struct wait_search *waits, const struct wait_line *line)
{
	static const struct {
		const char *kind, *does, *advice;
	} kinds[WAIT_COUNT] = {
		[WAIT_IO] = { "slow_io", "waits for I/O",
			      "The other side is slow. Ask it less often, keep its answers, or "
			      "move the call to a job." },
		[WAIT_SLEEP] = { "sleep", "sleeps",
				 "Look for a retry or a poll that a request need not wait for." },
		[WAIT_LOCK] = { "lock", "waits for a lock, a queue or another thread",
				"Hold the lock for less time. For a connection pool, make it as "
				"large as the number of threads." },
	};
	struct words each = line->waits >= FEWEST_WAITS
				    ? each_time((double)line->ns / (double)line->waits / NS_PER_MS)
				    : (struct words){ "" };

	if (kinds[line->kind].kind && matters(waits, line->kind, (double)line->ns, LINE_SHARE))
		finding_search__add(
			waits->search,
			finding_of(waits, kinds[line->kind].kind, (double)line->ns, line->frame,
				   kinds[line->kind].advice),
			"This line %s in `%s`%s.", kinds[line->kind].does,
			profile__name(waits->profile, waits->profile->frames[line->call].label),
			each.text);
}

/* Outside requests and jobs, a program that waits is doing what it was written to do. */
static bool *find_lines_in_endpoints(const struct wait_search *waits)
{
	bool *is_inside = xcalloc(waits->profile->frame_count, sizeof(*is_inside));

	FOR_EACH_COUNT(count, waits->search->processes, COUNTED_WAITS) {
		const char *endpoint = profile__name(waits->profile, endpoint_of(waits, count));

		if (endpoint[0] && !text__after(endpoint, "rake "))
			is_inside[origins__own_frame(waits->search->origins, count->key.stack)] =
				true;
	}
	return is_inside;
}

static void judge_lines(struct wait_search *waits)
{
	__cleanup(wait_lines__free) struct wait_lines lines =
		wait_lines__of(waits->profile, waits->search->origins, waits->search->processes);
	__cleanup(cleanup_free) bool *is_open = find_lines_in_endpoints(waits);
	struct repeated_calls calls[MOST_LINES];
	size_t call_count = repeated_calls__find(waits->profile, waits->search->origins,
						 waits->search->processes, calls, MOST_LINES);

	for (size_t i = 0; i < call_count; i++)
		if (is_open[calls[i].frame] && add_many_calls(waits, &calls[i]))
			is_open[calls[i].frame] = false;
	for (size_t i = 0, judged = 0; i < lines.count && judged < MOST_LINES; i++) {
		if (!is_open[lines.items[i].frame])
			continue;
		judged++;
		is_open[lines.items[i].frame] = false;
		add_blocking(waits, &lines.items[i]);
	}
}

/* Returns how much of the waiting it explains. */
static double add_hog(const struct wait_search *waits, const struct tally *holders)
{
	__cleanup(tally__free) struct tally endpoints = { 0 };
	const struct tally_row *line = holders->rows;
	double turns = 0, ran_ns = 0, others_ns = 0, held_ns;
	uint64_t hog;

	FOR_EACH_ROW(row, holders)
		TALLY_ADD(&endpoints, row->count, row->key[HOLDER_ENDPOINT]);
	tally__rank(&endpoints);
	if (!endpoints.count || endpoints.rows[0].key[0] == NO_NAME)
		return 0;
	hog = endpoints.rows[0].key[0];
	held_ns = (double)endpoints.rows[0].count;
	FOR_EACH_COUNT(count, waits->search->processes, COUNTED_ENDED_WAITS)
		if (endpoint_of(waits, count) == hog && !wait__is_for_cpu(count->key.kind))
			turns += (double)count->amount;
	FOR_EACH_COUNT(count, waits->search->processes, COUNTED_SAMPLES)
		if (endpoint_of(waits, count) == hog)
			ran_ns +=
				(double)count->amount * NS_PER_S / (double)waits->profile->rate_hz;
	FOR_EACH_COUNT(count, waits->search->processes, COUNTED_WAITS)
		others_ns += count->key.kind == WAIT_GVL && endpoint_of(waits, count) != hog
				     ? (double)count->amount
				     : 0;
	if (held_ns < HOG_SHARE * (double)endpoints.total || ran_ns < LONG_TURN_NS * turns ||
	    !matters(waits, WAIT_GVL, held_ns, LINE_SHARE) ||
	    !matters(waits, WAIT_GVL, others_ns, LINE_SHARE))
		return 0;
	while (line->key[HOLDER_ENDPOINT] != hog)
		line++;
	finding_search__add(waits->search,
			    finding_of(waits, "gvl_holder", held_ns,
				       (uint32_t)line->key[HOLDER_FRAME],
				       "Move that work to a job or to workers of its own, or run "
				       "more workers with fewer threads."),
			    "%s runs for long without letting go of the GVL. It held it for %s of "
			    "the time that other threads waited while one ran.",
			    profile__name(waits->profile, hog),
			    words__percent(held_ns, (double)endpoints.total, 0).text);
	return held_ns;
}

static void judge_gvl(const struct wait_search *waits, double held_ns)
{
	const uint64_t *by_kind = waits->search->waits.by_kind;
	double running_ns =
		(double)waits->search->samples * NS_PER_S / (double)waits->profile->rate_hz;
	bool lacks_cpu =
		2 * ((double)by_kind[WAIT_CPU] + (double)by_kind[WAIT_THROTTLED]) > running_ns;

	if (matters(waits, WAIT_GVL, held_ns, CONTENTION_SHARE))
		finding_search__add(
			waits->search,
			finding_of(waits, "gvl", held_ns, MISSING_FRAME,
				   lacks_cpu ? "Run fewer threads in each worker. More workers "
					       "would need more CPUs."
					     : "Run more workers, with fewer threads in each."),
			"Threads wait for the GVL, since only one in a process runs Ruby at a "
			"time.");
}

/* `stalled` is the part of the waiting for the GVL in which its holder had no CPU. */
static double lost_to_limit(const struct process *process, double stalled)
{
	const struct cpu_limit *limit = &process->cpu_limit;
	const uint64_t *ns = process->waits_ns;

	if (!wait_times__is_throttled(process))
		return 0;
	return (double)ns[WAIT_THROTTLED] +
	       ((double)ns[WAIT_CPU] + stalled * (double)ns[WAIT_GVL]) *
		       (double)limit->throttled_periods / (double)limit->periods;
}

/* While the holder of the GVL has no CPU, those who wait for it lose that time too. */
static void judge_cpu(const struct wait_search *waits, double stalled_ns)
{
	const uint64_t *by_kind = waits->search->waits.by_kind;
	double ns = (double)by_kind[WAIT_CPU] + (double)by_kind[WAIT_THROTTLED] + stalled_ns;
	double stalled = stalled_ns / (double)(by_kind[WAIT_GVL] ?: 1), limited_ns = 0;
	const struct process *worst = NULL;

	FOR_EACH_PROCESS(process, waits->search->processes) {
		limited_ns += lost_to_limit(process, stalled);
		if (!worst || lost_to_limit(process, stalled) > lost_to_limit(worst, stalled))
			worst = process;
	}
	if (worst && matters(waits, WAIT_THROTTLED, limited_ns, LINE_SHARE)) {
		__cleanup(cleanup_free) char *text = wait_times__throttling(worst);

		finding_search__add(waits->search,
				    finding_of(waits, "cpu_throttled", limited_ns, MISSING_FRAME,
					       "Raise the limit, or run fewer workers under it."),
				    "%s", text);
		ns -= limited_ns;
	}
	if (matters(waits, WAIT_CPU, fmin(ns, (double)by_kind[WAIT_CPU]), CONTENTION_SHARE))
		finding_search__add(
			waits->search,
			finding_of(waits, "cpu_queue", ns, MISSING_FRAME,
				   "Run fewer workers on this host, or give it more CPUs."),
			"Threads are ready to run, and wait for a CPU.");
}

void wait_findings__add(struct finding_search *search)
{
	__cleanup(tally__free) struct tally holders =
		gvl_holders__of(search->profile, search->origins, search->processes);
	struct wait_search waits = { search, search->profile, 0 };
	double gvl_ns = (double)search->waits.by_kind[WAIT_GVL], held_ns = (double)holders.total;

	FOR_EACH_PROCESS(process, search->processes)
		if (gvl_holders__why_unknown(search->profile, process))
			held_ns += (double)process->waits_ns[WAIT_GVL];
	/* A filter keeps the waits of some threads, and the samples of the same few. */
	held_ns = search->profile->some_threads ? gvl_ns : fmin(held_ns, gvl_ns);
	judge_lines(&waits);
	judge_cpu(&waits, gvl_ns - held_ns);
	if (!search->profile->some_threads)
		held_ns -= add_hog(&waits, &holders);
	judge_gvl(&waits, held_ns - waits.explained_gvl_ns);
}
