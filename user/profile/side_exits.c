#include "profile/side_exits.h"

#include <math.h>

/* An estimate needs several windows, unless they saw nearly everything. */
#define MIN_WINDOWS 3
#define NEARLY_ALL 0.9
#define MAX_BURST_SHARE 0.01
/* It also needs a window to stand for most of the time. */
#define MAX_UNKNOWN_SHARE (1.0 / 3)
/* No honest recording comes near these, and they keep every sum of estimates in range. */
#define MAX_WEIGHT 1e6
#define MAX_ESTIMATE 1e18

void window_totals__add(struct window_totals *totals, const struct event_exit_windows *event)
{
	double counted = (double)event->counted_cpu_ns, skipped = (double)event->skipped_cpu_ns;

	if (counted > 0)
		totals->weight = fmin((counted + skipped) / counted, MAX_WEIGHT);
	else if (!totals->told || !event->pending_cpu_ns)
		totals->weight = 1;
	totals->told = true;
	totals->counted_ns += counted;
	totals->skipped_ns += skipped;
	totals->unknown_ns += (double)event->unknown_cpu_ns + (double)event->pending_cpu_ns;
	totals->probe_ns += (double)event->probe_ns;
	totals->windows += event->windows;
	totals->heavy_windows += event->heavy_windows;
	totals->burst_windows += event->burst_windows;
	totals->overruns += event->overruns;
}

void window_totals__merge(struct window_totals *sum, const struct window_totals *totals)
{
	sum->told |= totals->told;
	sum->counted_ns += totals->counted_ns;
	sum->skipped_ns += totals->skipped_ns;
	sum->unknown_ns += totals->unknown_ns;
	sum->probe_ns += totals->probe_ns;
	sum->windows += totals->windows;
	sum->heavy_windows += totals->heavy_windows;
	sum->burst_windows += totals->burst_windows;
	sum->overruns += totals->overruns;
}

double side_exits__own_cpu_ns(const struct window_totals *totals)
{
	/* In a range of time, what was pending before it makes unknown_ns negative. */
	return totals->counted_ns + fmax(totals->skipped_ns + totals->unknown_ns, 0);
}

const char *window_totals__why_unfair(const struct window_totals *totals, const char *inexact)
{
	double own = side_exits__own_cpu_ns(totals);

	if (totals->heavy_windows)
		return "the probes took over half of a window's time, so its counts cannot be "
		       "scaled";
	if ((double)totals->burst_windows > MAX_BURST_SHARE * (double)totals->windows)
		return "the exits came in bursts, which windows cannot measure fairly";
	if (totals->unknown_ns > own * MAX_UNKNOWN_SHARE ||
	    (totals->windows < MIN_WINDOWS && totals->counted_ns < own * NEARLY_ALL))
		return totals->windows ? "there were too few windows for an estimate" : inexact;
	return NULL;
}

static bool has_no_jit(const struct process *process)
{
	return process->jit_told && !process->jit[0] && !process->totals[MEASURE_EXITS];
}

static const char *given_reason(const struct process *process, const char *otherwise)
{
	return process->counting.reason ? process->counting.reason : otherwise;
}

const char *side_exits__why_not_counted(const struct profile *profile,
					const struct process *process)
{
	if (has_no_jit(process))
		return process->jit_built_in ? "the JIT is off" : "this Ruby has no YJIT or ZJIT";
	if (process->counting.ever || process->totals[MEASURE_EXITS])
		return NULL;
	if (strcmp(profile->exits_mode, "off") == 0)
		return given_reason(process, "the recording was made with --exits off");
	return given_reason(process, "the recording does not say that they were counted");
}

static const char *why_not_exact(const struct profile *profile, const struct process *process)
{
	if (!process->counting.ever)
		return "the recording does not say when they were counted";
	if (process->counting.stopped)
		return given_reason(process, "counting stopped during the recording");
	if (process->counting.late)
		return given_reason(process, "the process ran before counting began");
	if (process->lost[LOSS_EXITS] || profile->processes[UNKNOWN_PROCESS].lost[LOSS_EXITS])
		return "some exits were lost";
	return profile__is_complete(profile) ? NULL : "the recording is incomplete";
}

/* For a process whose count is not exact. `inexact` says why that is. */
static const char *why_no_estimate(const struct profile *profile, const struct process *process,
				   const char *inexact)
{
	const struct window_totals *totals = &process->windows;
	double own = side_exits__own_cpu_ns(totals);

	if (!totals->told || own <= 0 || process->counting.late || !profile__is_complete(profile) ||
	    process->lost[LOSS_EXITS] || profile->processes[UNKNOWN_PROCESS].lost[LOSS_EXITS])
		return inexact;
	return window_totals__why_unfair(totals, inexact);
}

static double ns_between(uint64_t from, uint64_t until)
{
	return until > from ? (double)(until - from) : 0;
}

static double counted_ns(const struct profile *profile, const struct process *process)
{
	const struct counting *counting = &process->counting;
	double open = counting->now ? ns_between(counting->changed_ns,
						 process__until_ns(profile, process))
				    : 0;

	return (double)counting->counted_ns + open;
}

static void add_counts(struct exit_count *sum, const struct process *process)
{
	const struct window_totals *totals = &process->windows;

	sum->from_s = -1;
	if (!sum->counted && process->counting.ever && !totals->windows)
		sum->from_s = (double)process->counting.first_ns / NS_PER_S;
	sum->counted = true;
	sum->seen += process->exits[EXIT_KIND_SIDE];
	window_totals__merge(&sum->windows, totals);
}

uint64_t side_exits__amount(const struct profile *profile, const struct exit_count *total,
			    const struct count *count)
{
	const struct window_totals *totals =
		&profile->processes[profile->threads[count->key.thread].process].windows;
	double known = totals->counted_ns + totals->skipped_ns;
	double estimate =
		count->estimate * (known > 0 ? side_exits__own_cpu_ns(totals) / known : 1);

	if (!total->estimated)
		return count->amount;
	return (uint64_t)llround(fmin(
		estimate,
		MAX_ESTIMATE * ((double)count->amount / (double)profile->totals[MEASURE_EXITS])));
}

/* Sets whether the sum is exact or an estimate, and if it is neither, the reason that matters. */
static void judge(struct exit_count *sum, const struct profile *profile,
		  const struct process_list *processes)
{
	const char *idle = "no Ruby process was seen", *inexact = NULL, *unbounded = NULL;

	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];
		const char *reason = side_exits__why_not_counted(profile, process);

		if (has_no_jit(process)) {
			idle = reason;
		} else if (reason) {
			unbounded = unbounded ?: reason;
		} else {
			add_counts(sum, process);
			reason = why_not_exact(profile, process);
			inexact = inexact ?: reason;
			if (reason && !unbounded)
				unbounded = why_no_estimate(profile, process, reason);
		}
	}
	sum->reason = unbounded ?: sum->counted ? inexact : idle;
	sum->exact = !sum->reason;
	sum->estimated = inexact && !unbounded;
}

static double coverage_of(const struct exit_count *sum, const struct profile *profile,
			  const struct process_list *processes)
{
	double present = 0, counted = 0;
	bool timed = false;

	if (sum->exact)
		return 1;
	if (side_exits__own_cpu_ns(&sum->windows) > 0)
		return sum->windows.counted_ns / side_exits__own_cpu_ns(&sum->windows);
	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];

		if (has_no_jit(process))
			continue;
		timed |= process->counting.ever;
		present += ns_between(process->since_ns, process__until_ns(profile, process));
		counted += counted_ns(profile, process);
	}
	return timed && present > 0 ? fmin(counted / present, 1) : -1;
}

struct exit_count side_exits__count(const struct profile *profile,
				    const struct process_list *processes)
{
	struct exit_count sum = { .from_s = -1 };

	judge(&sum, profile, processes);
	sum.coverage = coverage_of(&sum, profile, processes);
	FOR_EACH_COUNT(count, processes, MEASURE_EXITS)
		sum.by_kind[count->key.kind] += side_exits__amount(profile, &sum, count);
	return sum;
}

static struct tally_row site_of(const struct profile *profile, const struct exit_count *total,
				const struct count *count)
{
	const struct frame *frame = profile__leaf(profile, count->key.stack);

	return (struct tally_row){
		.key = { count->key.insn, frame->label, frame->path, (uint64_t)frame->line },
		.count = side_exits__amount(profile, total, count),
	};
}

struct tally side_exits__sites(const struct profile *profile, const struct process_list *processes)
{
	struct exit_count total = side_exits__count(profile, processes);
	struct tally sites = { 0 };

	FOR_EACH_COUNT(count, processes, MEASURE_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			tally__add(&sites, site_of(profile, &total, count));
	tally__rank(&sites);
	return sites;
}

struct tally side_exits__insns(const struct tally *sites)
{
	struct tally insns = { 0 };

	for (size_t i = 0; i < sites->count; i++)
		TALLY_ADD(&insns, sites->rows[i].count, sites->rows[i].key[SITE_INSN]);
	tally__rank(&insns);
	return insns;
}

struct tally side_exits__callers(const struct profile *profile,
				 const struct process_list *processes, const struct tally_row *site)
{
	struct exit_count total = side_exits__count(profile, processes);
	struct tally callers = { 0 };

	FOR_EACH_COUNT(count, processes, MEASURE_EXITS) {
		struct tally_row row = site_of(profile, &total, count);
		uint32_t stack = count->key.stack;

		if (count->key.kind != EXIT_KIND_SIDE ||
		    memcmp(row.key, site->key, sizeof(row.key)) != 0)
			continue;
		for (size_t i = 0; i < SITE_CALLERS; i++) {
			stack = profile->stacks[stack].caller;
			row.key[i] = stack == ROOT_STACK ? 0 : profile->stacks[stack].frame + 1ULL;
		}
		tally__add(&callers, row);
	}
	tally__rank(&callers);
	return callers;
}
