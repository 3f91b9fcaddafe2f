#include "analysis/exits/side_exits.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/jit/jit_stats.h"

/* No honest recording comes near this, and it keeps every sum of estimates in range. */
#define MAX_ESTIMATE 1e18
/* The VM's count may raise the estimates by this much. The rest were not at the sites seen. */
#define MAX_RAISE 1.7
/* If more of the VM's count may be at any site, the sites' estimates mean little. */
#define MAX_UNPLACED 0.25
#define GOLDEN_RATIO 1.618033988749895

static bool has_no_jit(const struct process *process)
{
	return process__runs_no_jit(process) && !process->totals[COUNTED_EXITS];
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
	if (process->counting.ever || process->totals[COUNTED_EXITS])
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

/* For a process whose count is not exact: whether its windows account for all of its time. */
static bool has_windows(const struct profile *profile, const struct process *process)
{
	return window_totals__own_ns(&process->windows) > 0 && !process->counting.late &&
	       profile__is_complete(profile) && !process->lost[LOSS_EXITS] &&
	       !profile->processes[UNKNOWN_PROCESS].lost[LOSS_EXITS];
}

/* The VM's own count of a process whose probes have missed some, or else a negative number. */
static double vm_total(const struct profile *profile, const struct process *process)
{
	int64_t total;

	if (!process->readings.side_exits.name || !why_not_exact(profile, process) ||
	    !profile__is_complete(profile))
		return -1;
	total = jit_stats__own_side_exits(profile, process);
	/* The probes and the readings do not begin and end at the very same moment. */
	return total < 0 ? -1 : fmax((double)total, (double)process->exits[EXIT_KIND_SIDE]);
}

double side_exits__vm_factor(const struct profile *profile, const struct process *process)
{
	double seen = (double)process->exits[EXIT_KIND_SIDE], total = vm_total(profile, process);
	double beyond = window_totals__beyond(&process->windows, seen, process->extrapolated_exits);

	return total < 0 || beyond <= 0 || total - seen > MAX_RAISE * beyond
		       ? 1
		       : (total - seen) / beyond;
}

double side_exits__interpreter_ns(const struct profile *profile, const struct process *process)
{
	double samples =
		(double)(process->samples[PLACE_INTERPRETER] + process->lost[LOSS_SAMPLES] +
			 profile->processes[UNKNOWN_PROCESS].lost[LOSS_SAMPLES]);

	return figure__count(samples, MARGIN_95).high * NS_PER_S / (double)profile->rate_hz;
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

uint64_t side_exits__estimate(const struct profile *profile, const struct count *count)
{
	const struct process *process = profile__process_of(profile, count->key.thread);
	double seen = (double)count->amount;
	double beyond = window_totals__beyond(&process->windows, seen, count->weighed.beyond);

	if (count->key.kind == EXIT_KIND_SIDE)
		beyond *= side_exits__vm_factor(profile, process);
	/* Many small counts have one weight. Rounded the same way, their sum would be off. */
	beyond += fmod(0.5 + GOLDEN_RATIO * (double)(count - process->counts), 1);
	return (uint64_t)fmin(seen + beyond,
			      MAX_ESTIMATE * (seen / (double)profile->totals[COUNTED_EXITS]));
}

static uint64_t amount_of(const struct profile *profile, const struct exit_count *total,
			  const struct count *count)
{
	return total->scaled ? side_exits__estimate(profile, count) : count->amount;
}

struct sample_sums side_exits__sums(const struct process *process)
{
	struct sample_sums sums = { 0 };

	FOR_EACH_COUNT(count, ALONE(process), COUNTED_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			sample_sums__add(&sums, (double)count->amount, count->weighed,
					 count->key.group);
	return sums;
}

/* Returns whether it could bound the process's exits. */
static bool add_estimate(struct exit_count *sum, const struct profile *profile,
			 const struct process *process)
{
	double interpreter_ns = side_exits__interpreter_ns(profile, process);
	double total = vm_total(profile, process), hidden = sum->site_doubt.hidden;
	bool is_exact = !why_not_exact(profile, process), is_told = has_windows(profile, process);
	struct sample_sums sums = side_exits__sums(process);

	if (!is_exact)
		exit_doubt__add(&sum->site_doubt, &process->windows, &sums, interpreter_ns);
	if (is_exact || total >= 0) {
		sum->sum.seen += is_exact ? sums.seen : total;
	} else {
		exit_sum__add(&sum->sum, &process->windows, &sums);
		exit_doubt__add(&sum->doubt, &process->windows, &sums, interpreter_ns);
		sum->from_vm = false;
	}
	sum->has_vm_counts |= total >= 0;
	if (total >= 0)
		sum->site_doubt.hidden =
			fmin(is_told && side_exits__vm_factor(profile, process) != 1
				     ? sum->site_doubt.hidden
				     : INFINITY,
			     hidden + total - sums.seen);
	return is_exact || total >= 0 || is_told;
}

/* Sets whether the sum is exact or an estimate, and if it is neither, the reason that matters. */
static void judge(struct exit_count *sum, const struct profile *profile,
		  const struct process_list *processes)
{
	const char *idle = "no Ruby process was seen", *inexact = NULL, *unbounded = NULL;

	sum->from_vm = true;
	FOR_EACH_PROCESS(process, processes) {
		const char *reason = side_exits__why_not_counted(profile, process);

		if (has_no_jit(process)) {
			idle = reason;
		} else if (reason) {
			unbounded = unbounded ?: reason;
		} else {
			add_counts(sum, process);
			reason = why_not_exact(profile, process);
			inexact = inexact ?: reason;
			if (!add_estimate(sum, profile, process))
				unbounded = unbounded ?: reason;
		}
	}
	sum->reason = unbounded ?: sum->counted ? inexact : idle;
	sum->exact = !sum->reason;
	sum->is_bounded = sum->counted && !unbounded;
	sum->estimated = inexact && !unbounded &&
			 figure__is_narrow(exit_sum__figure(sum->sum, &sum->doubt, MARGIN_95));
	sum->from_vm &= sum->estimated;
	sum->scaled = sum->estimated &&
		      (!sum->has_vm_counts ||
		       sum->site_doubt.hidden <= MAX_UNPLACED * (sum->sum.seen + sum->sum.beyond));
	sum->ranks =
		sum->exact || sum->scaled ||
		(window_totals__unwatched_ns(&sum->windows) <= 0 && !profile->lost[LOSS_EXITS]);
	if (inexact && !unbounded && !sum->estimated)
		sum->reason = exit_doubt__reason(&sum->doubt);
}

static double coverage_of(const struct exit_count *sum, const struct profile *profile,
			  const struct process_list *processes)
{
	double present = 0, counted = 0;
	bool timed = false;

	if (sum->exact)
		return 1;
	if (window_totals__own_ns(&sum->windows) > 0)
		return sum->windows.counted_ns / window_totals__own_ns(&sum->windows);
	FOR_EACH_PROCESS(process, processes) {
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
	FOR_EACH_COUNT(count, processes, COUNTED_EXITS)
		sum.by_kind[count->key.kind] += amount_of(profile, &sum, count);
	if (sum.estimated && sum.has_vm_counts)
		sum.by_kind[EXIT_KIND_SIDE] =
			(uint64_t)llround(fmin(sum.sum.seen + sum.sum.beyond, MAX_ESTIMATE));
	return sum;
}

static struct figure figure_of(const struct exit_count *count, struct exit_sum sum, bool is_part,
			       double margin)
{
	double seen = is_part ? sum.seen : (double)count->seen;
	struct figure figure = figure__count(sum.seen, margin), estimate;

	if (!count->counted)
		return figure__unknown(count->reason);
	if (!count->is_bounded)
		return figure__at_least(figure__count(seen, margin), count->reason);
	figure.has_interval = true;
	figure.interval[0] = figure.interval[1] = sum.seen;
	if (count->exact)
		return figure;
	estimate = exit_sum__figure(sum, is_part ? &count->site_doubt : &count->doubt, margin);
	estimate.low -= figure.value - figure.low;
	estimate.high += figure.high - figure.value;
	if (is_part ? count->scaled : count->estimated)
		return estimate;
	estimate.kind = FIGURE_AT_LEAST;
	estimate.value = seen;
	estimate.reason = count->reason;
	return estimate;
}

struct figure side_exits__figure(const struct exit_count *count, double margin)
{
	struct figure figure = figure_of(count, count->sum, false, margin);

	if (count->estimated)
		figure.value = (double)count->by_kind[EXIT_KIND_SIDE];
	if (count->from_vm)
		figure.kind = FIGURE_MEASURED;
	return figure;
}

struct figure side_exits__part(const struct exit_count *count, struct exit_sum part, double margin)
{
	struct figure figure = figure_of(count, part, true, margin);

	/* No part is more than the whole. */
	figure.interval[1] =
		fmin(figure.interval[1], side_exits__figure(count, margin).interval[1]);
	figure.interval[0] = fmin(figure.interval[0], figure.interval[1]);
	return figure;
}

struct tally_row side_exits__site(const struct profile *profile, const struct exit_count *total,
				  const struct count *count)
{
	return site__of(profile, count, count->key.insn, amount_of(profile, total, count));
}

struct tally side_exits__sites(const struct profile *profile, const struct process_list *processes)
{
	struct exit_count total = side_exits__count(profile, processes);
	uint64_t most = total.by_kind[EXIT_KIND_SIDE];
	struct tally sites = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS)
		if (count->key.kind == EXIT_KIND_SIDE)
			tally__add(&sites, side_exits__site(profile, &total, count));
	tally__rank(&sites);
	/* Rounding must not take them past the VM's own count. */
	if (sites.total > most && sites.total - most < sites.rows[0].count) {
		sites.rows[0].count -= sites.total - most;
		sites.total = most;
	}
	return sites;
}

static int by_location(const void *left, const void *right, void *profile)
{
	const struct tally_row *a = left, *b = right;

	return strcmp(profile__name(profile, a->key[SITE_PATH]),
		      profile__name(profile, b->key[SITE_PATH]))
		       ?: COMPARE(a->key[SITE_LINE], b->key[SITE_LINE])
				  ?: memcmp(a->key, b->key, sizeof(a->key));
}

size_t side_exits__order_shown(const struct profile *profile, const struct exit_count *total,
			       struct tally *sites, size_t limit)
{
	size_t shown = tally__top(sites, limit);

	if (shown && !total->ranks)
		qsort_r(sites->rows, shown, sizeof(*sites->rows), by_location, (void *)profile);
	return shown;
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

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS) {
		struct tally_row row = side_exits__site(profile, &total, count);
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

char *side_exits__sentence(const struct exit_count *count)
{
	struct words exits =
		words__count(count->by_kind[EXIT_KIND_SIDE], "side exit", "side exits");
	struct words from = { "" }, seen = words__number(count->seen);
	struct words interval = figure__interval_words(side_exits__figure(count, MARGIN_95));
	struct words coverage = words__percent(count->coverage, 1, 1);

	if (!count->counted)
		return xasprintf("Side exits were not counted: %s.", count->reason);
	if (count->exact)
		return xasprintf("%s, counted exactly.", exits.text);
	if (count->from_vm)
		return xasprintf(
			"%s, by the VM's own count. The sites are %s the %s that the probes saw in "
			"%s of the CPU time.",
			exits.text, count->scaled ? "estimates from" : "only those of", seen.text,
			coverage.text);
	if (count->estimated)
		return xasprintf(
			"About %s%s%s%s: an estimate from the %s that the probes saw in %s "
			"of the CPU time.%s",
			exits.text, interval.text[0] ? " (95% interval " : "", interval.text,
			interval.text[0] ? ")" : "", seen.text, coverage.text,
			count->windows.lacks_insns ? " It leaves out any burst that was too brief "
						     "for a sample to meet."
						   : "");
	if (interval.text[0])
		return xasprintf(
			"At least %s, seen in %s of the CPU time. The 95%% interval is %s, "
			"too wide for a total: %s.",
			exits.text, coverage.text, interval.text, count->reason);
	if (count->from_s >= 0 && !count->windows.told)
		snprintf(from.text, sizeof(from.text), " from %.3f s,", count->from_s);
	if (count->coverage < 0)
		return xasprintf("At least %s. Not exact: %s.", exits.text, count->reason);
	return xasprintf("At least %s, counted%s for %s of the time. Not exact: %s.", exits.text,
			 from.text, coverage.text, count->reason);
}

char *side_exits__probe_cost(const struct exit_count *count)
{
	const struct window_totals *totals = &count->windows;
	double own_ns = window_totals__own_ns(totals);

	if (!totals->told || own_ns <= 0)
		return NULL;
	return xasprintf(
		"The probes cost an estimated %.1f ms, beside %.0f ms of CPU time with the JIT on, "
		"with %s and %s.",
		totals->probe_ns / NS_PER_MS, own_ns / NS_PER_MS,
		words__count(totals->windows, "window", "windows").text,
		words__count(totals->overruns, "overrun", "overruns").text);
}
