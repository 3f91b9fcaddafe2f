#include "report/sections/jit_sections.h"

#include <fnmatch.h>

#include "analysis/jit/jit_verdict.h"
#include "profile/names.h"
#include "report/cells.h"

#define TOP_REASONS 5
#define MAX_PATTERNS 6

void jit_sections__warn(const struct profile *profile, const struct process_list *processes,
			FILE *out)
{
	__cleanup(cleanup_free) char *warning = jit_verdict__memory_warning(profile, processes);

	if (warning)
		text__wrapped(out, 0, "Warning: %s", warning);
}

struct words jit_sections__figure(const struct jit_stats *stats, enum derived_stat which)
{
	const struct jit_figure *figure = &stats->derived[which];

	if (figure->reason)
		return (struct words){ "n/a" };
	if (which == STAT_RATIO_IN_YJIT || which == STAT_RATIO_IN_ZJIT ||
	    which == STAT_INVALIDATION_RATIO)
		return words__percent(figure->value, 100, 2);
	if (figure->whole && figure->value <= UINT64_MAX)
		return words__number((uint64_t)figure->value);
	return words__format("%.1Lf", figure->value);
}

static void add_derived(struct table *table, const struct jit_stats *stats, enum derived_stat which)
{
	const struct jit_figure *figure = &stats->derived[which];

	if (figure->applies)
		cells__figure(table, figure->name, jit_sections__figure(stats, which).text,
			      figure->reason ?: "");
}

static void add_counter(struct table *table, const struct jit_stats *stats, const char *name)
{
	const struct jit_counter *counter = jit_stats__find(stats, name);
	__cleanup(cleanup_free) char *change = NULL;
	uint64_t size;

	if (!counter) {
		cells__figure(table, name, "n/a", "not among the counters that were read");
		return;
	}
	size = counter->change < 0 ? -(uint64_t)counter->change : (uint64_t)counter->change;
	change = xasprintf("%s%c%s in the recording", counter->is_bound ? "at least " : "",
			   counter->change < 0 ? '-' : '+', words__number(size).text);
	cells__figure(table, name, words__number(counter->value).text,
		      counter->has_change || counter->is_bound ? change : "");
}

static void add_sampled_share(struct table *table, const struct process_list *processes)
{
	uint64_t all = process_list__total(processes, COUNTED_SAMPLES);
	uint64_t in_jit = process_list__samples_in(processes, PLACE_JIT);

	cells__figure(table, "time in JIT code", words__percent(in_jit, all, 1).text,
		      all ? words__count(all, "sample in all", "samples in all").text
			  : "no samples");
}

static void write_performance(const struct jit_stats *stats, const struct process_list *processes,
			      FILE *out)
{
	static const enum derived_stat shown[] = { STAT_RATIO_IN_YJIT, STAT_RATIO_IN_ZJIT,
						   STAT_AVG_LEN_IN_YJIT, STAT_SIDE_EXITS_TOTAL,
						   STAT_TOTAL_EXITS };
	static const char *const jits[] = {
		[RUNS_YJIT] = "YJIT", [RUNS_ZJIT] = "ZJIT", [RUNS_EITHER] = "YJIT and ZJIT"
	};
	struct table table = cells__figure_table();

	fprintf(out, "\n%s Performance Metrics\n", jits[stats->jits]);
	add_sampled_share(&table, processes);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		add_derived(&table, stats, shown[i]);
	table__finish(&table, out);
	if (stats->reason)
		text__line(out, "  Counters are n/a: %s.", stats->reason);
	else
		text__line(out, "  Counters run from %s to %s.",
			   stats->was_reset ? "the program's last reset_stats!"
					    : "the start of the VM",
			   stats->at_exit ? "its exit" : "the last reading, not to its exit");
	if (stats->processes && processes->count > 1)
		text__wrapped(
			out, 2,
			"They are sums over %zu of %zu processes; what a fork inherited counts "
			"once, unless it was forked before the recording.",
			stats->processes, processes->count);
}

struct counter_section {
	const char *heading;
	const char *yjit[5], *zjit[5]; /* counters, up to a NULL */
	enum derived_stat derived[2];
	size_t derived_count;
};

static void write_section(const struct jit_stats *stats, const struct counter_section *section,
			  FILE *out)
{
	const char *const *name = stats->jits == RUNS_ZJIT ? section->zjit : section->yjit;
	struct table table = cells__figure_table();

	fprintf(out, "\n%s\n", section->heading);
	if (stats->reason) {
		text__line(out, "  n/a: %s", stats->reason);
		return;
	}
	for (; *name; name++)
		add_counter(&table, stats, *name);
	for (size_t i = 0; i < section->derived_count; i++)
		add_derived(&table, stats, section->derived[i]);
	table__finish(&table, out);
}

void jit_sections__figures(const struct jit_stats *stats, const struct process_list *processes,
			   FILE *out)
{
	static const struct counter_section sections[] = {
		{ .heading = "Code Generation",
		  .yjit = { "inline_code_size", "outlined_code_size", "code_region_size",
			    "code_gc_count" },
		  .zjit = { "code_region_bytes", "zjit_alloc_bytes", "total_mem_bytes" } },
		{ .heading = "Compilation Statistics",
		  .yjit = { "compiled_iseq_count", "compiled_block_count", "compiled_branch_count",
			    "invalidation_count" },
		  .zjit = { "compiled_iseq_count", "failed_iseq_count", "profile_time_ns",
			    "invalidation_time_ns" },
		  .derived = { STAT_INVALIDATION_RATIO, STAT_COMPILE_TIME_MS },
		  .derived_count = 2 },
	};

	write_performance(stats, processes, out);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		write_section(stats, &sections[i], out);
}

/* Names that belong together. Each list of families ends with an empty one. */
struct counter_family {
	const char *heading;
	const char *patterns[MAX_PATTERNS];
};

/* A fallback stays in JIT code. leave_interp_return is an ordinary return, and no exit. */
static const struct counter_family yjit_families[] = {
	{ "send exits", { "guard_send_*", "guard_invokeblock_*", "guard_invokesuper_*" } },
	{ "leave exits", { "leave_se_*" } },
	{ "getivar exits", { "getivar_*" } },
	{ "setivar exits", { "setivar_*" } },
	{ "opt_aref exits", { "opt_aref_*" } },
	{ "send fallbacks to dynamic dispatch", { "send_*", "invokeblock_*", "invokesuper_*" } },
	{ 0 },
};

static const struct counter_family zjit_families[] = {
	{ "side exits", { "exit_*" } },
	{ "compile errors", { "compile_error_*" } },
	{ "unhandled instructions", { "unhandled_yarv_insn_*", "unhandled_hir_insn_*" } },
	{ "send fallbacks to dynamic dispatch", { "send_fallback_*" } },
	{ "getivar fallbacks", { "getivar_fallback_*" } },
	{ "setivar fallbacks", { "setivar_fallback_*" } },
	{ 0 },
};

static const struct counter_family insn_families[] = {
	{ "send",
	  { "send", "sendforward", "opt_send_without_block", "invokeblock", "invokesuper*" } },
	{ "leave", { "leave" } },
	{ "getivar", { "getinstancevariable" } },
	{ "setivar", { "setinstancevariable" } },
	{ "opt_aref", { "opt_aref*" } },
	{ 0 },
};

static bool belongs(const struct counter_family *family, const char *name)
{
	for (size_t i = 0; i < MAX_PATTERNS && family->patterns[i]; i++)
		if (fnmatch(family->patterns[i], name, 0) == 0)
			return true;
	return false;
}

static void write_family(const struct jit_stats *stats, const struct counter_family *family,
			 FILE *out)
{
	__cleanup(tally__free) struct tally reasons = { 0 };
	struct table table = { .indent = 4 };

	for (size_t i = 0; i < stats->count; i++) {
		const struct jit_counter *counter = &stats->counters[i];

		if (counter->value && counter->value <= UINT64_MAX - reasons.total &&
		    belongs(family, counter->name))
			TALLY_ADD(&reasons, counter->value, i);
	}
	tally__rank(&reasons);
	text__line(out, "  %s: %s", family->heading, words__number(reasons.total).text);
	if (!reasons.count)
		return;
	table__column(&table, NULL, COLUMN_NUMBER);
	table__column(&table, NULL, COLUMN_NUMBER);
	table__column(&table, NULL, COLUMN_TEXT);
	for (size_t i = 0; i < tally__top(&reasons, TOP_REASONS); i++) {
		cells__share(&table, reasons.rows[i].count, reasons.total);
		table__cell(&table, stats->counters[reasons.rows[i].key[0]].name);
	}
	table__finish(&table, out);
	if (reasons.count > TOP_REASONS)
		text__line(out, "    and %zu more (see --format stats)",
			   reasons.count - TOP_REASONS);
}

static void write_insn_families(const struct profile *profile, const struct tally *insns, FILE *out)
{
	struct table table = cells__figure_table();

	for (const struct counter_family *family = insn_families; family->heading; family++) {
		uint64_t count = 0;

		for (size_t i = 0; i < insns->count; i++)
			if (belongs(family, names__insn(profile, insns->rows[i].key[0])))
				count += insns->rows[i].count;
		cells__figure(&table, family->heading, words__percent(count, insns->total, 1).text,
			      "");
	}
	table__finish(&table, out);
}

void jit_sections__reasons(const struct profile *profile, const struct jit_stats *stats,
			   const struct tally *insns, FILE *out)
{
	const struct counter_family *family =
		stats->jits == RUNS_ZJIT ? zjit_families : yjit_families;

	if (!stats->reason && !stats->derived[STAT_SIDE_EXITS_TOTAL].reason) {
		fprintf(out, "\nReasons by Family (the VM's counters, since %s)\n",
			stats->was_reset ? "their reset" : "its start");
		for (; family->heading; family++)
			write_family(stats, family, out);
	} else if (insns->total) {
		fprintf(out,
			"\nExits by Family (of instruction; the VM keeps reasons with "
			"--%s-stats)\n",
			stats->jits == RUNS_ZJIT ? "zjit" : "yjit");
		write_insn_families(profile, insns, out);
	}
}
