#include "report/text/exits.h"

#include "analysis/exits/exit_parts.h"
#include "analysis/jit/jit_stats.h"
#include "analysis/jit/jit_verdict.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/process_groups.h"
#include "report/sections/causes.h"
#include "report/sections/invalidations.h"
#include "report/sections/jit_sections.h"
#include "report/sections/notes.h"
#include "report/sections/time_kinds.h"
#include "report/sections/verdicts.h"

#define TOP_INSNS 20
#define TOP_SITES 10
#define TOP_CALLERS 2
#define TOP_INTERPRETED 10
#define SHOWN_RUBIES 4

/* The report on one process, or on several merged. */
struct page {
	const struct profile *profile;
	const struct process_list *processes;
	struct jit_stats stats;
	struct exit_count exits;
	struct interpreted interpreted;
	FILE *out;
};

static void write_rubies(const struct page *page)
{
	__cleanup(interner__free) struct interner rubies = { 0 };
	__cleanup(buffer__free) struct buffer list = { 0 };

	FOR_EACH_PROCESS(process, page->processes) {
		__cleanup(cleanup_free) char *ruby =
			xasprintf("%s (JIT: %s)", process->ruby[0] ? process->ruby : "n/a",
				  names__jit(process));

		interner__add_string(&rubies, ruby);
	}
	for (uint32_t i = 0; i < rubies.count && i < SHOWN_RUBIES; i++)
		buffer__printf(&list, "%s%s", i ? ", " : "", interner__at(&rubies, i));
	if (rubies.count > SHOWN_RUBIES)
		buffer__printf(&list, " and %zu more", rubies.count - SHOWN_RUBIES);
	text__wrapped(page->out, 0, "Ruby: %s", buffer__string(&list));
}

static void warn(const struct page *page, size_t count, const char *problem, const char *cure)
{
	if (count && page->processes->count == 1)
		text__wrapped(page->out, 0, "Warning: %s. %s", problem, cure);
	else if (count)
		text__wrapped(page->out, 0, "Warning: %s in %zu of %zu processes. %s", problem,
			      count, page->processes->count, cure);
}

/* Returns whether any process may have a JIT on. */
static bool write_header(const struct page *page, const char *name)
{
	const struct profile *profile = page->profile;
	size_t off = 0, absent = 0;

	text__wrapped(page->out, 0, "Exit report for %s", name);
	text__line(page->out, "Date: %s, for %s",
		   profile->started ? words__date(profile->unix_ns).text : "n/a",
		   words__seconds(profile->duration_ns).text);
	write_rubies(page);
	FOR_EACH_PROCESS(process, page->processes) {
		off += process__runs_no_jit(process) && process->jit_built_in;
		absent += process__runs_no_jit(process) && !process->jit_built_in;
	}
	warn(page, off, "the JIT is off", ADVICE_ENABLE_JIT);
	warn(page, absent, "the JIT is not built in", ADVICE_GET_JIT);
	jit_sections__warn(profile, page->processes, page->out);
	return off + absent < page->processes->count || page->exits.counted;
}

static void write_insns(const struct page *page, const struct tally *insns, bool from_counters)
{
	struct table table = { .indent = 2 };
	uint64_t rest = insns->total;

	if (!insns->count)
		return;
	table__columns(&table, WORDS("EXITS", "SHARE"), COLUMN_NUMBER);
	table__column(&table,
		      from_counters && page->stats.jits == RUNS_ZJIT ? "REASON" : "INSTRUCTION",
		      COLUMN_TEXT);
	for (size_t i = 0; i < tally__top(insns, TOP_INSNS); i++) {
		const struct tally_row *row = &insns->rows[i];

		cells__share(&table, row->count, insns->total);
		table__cell(&table, from_counters ? jit_stats__exit_insn(page->profile, row)
						  : names__insn(page->profile, row->key[0]));
		rest -= row->count;
	}
	if (rest) {
		cells__share(&table, rest, insns->total);
		table__take_cell(&table, xasprintf("(%zu more)", insns->count - TOP_INSNS));
	}
	table__finish(&table, page->out);
}

static void write_exit_statistics(const struct page *page, const struct tally *insns)
{
	fputs("\nExit Statistics\n", page->out);
	cells__paragraph(page->out, 2, side_exits__sentence(&page->exits));
	cells__paragraph(page->out, 2, side_exits__probe_cost(&page->exits));
	write_insns(page, insns, false);
	if (page->exits.counted || page->stats.reason ||
	    page->stats.derived[STAT_SIDE_EXITS_TOTAL].reason)
		return;
	text__line(page->out, "  The VM's own counters have %s since %s.",
		   words__count(page->stats.exits.total, "side exit", "side exits").text,
		   page->stats.was_reset ? "their reset" : "its start");
	write_insns(page, &page->stats.exits, true);
}

static void write_callers(const struct page *page, const struct tally_row *site)
{
	const struct profile *profile = page->profile;
	__cleanup(tally__free) struct tally callers =
		side_exits__callers(profile, page->processes, site);

	for (size_t i = 0; i < tally__top(&callers, TOP_CALLERS); i++) {
		const struct tally_row *row = &callers.rows[i];
		struct words share = words__percent(row->count, callers.total, 0);

		for (size_t depth = 0; depth < SITE_CALLERS && row->key[depth]; depth++) {
			__cleanup(cleanup_free) char *text =
				names__caller(profile, &profile->frames[row->key[depth] - 1]);

			text__line(page->out, "      %4s from %s", depth ? "" : share.text, text);
		}
	}
}

static void write_site_heading(const struct page *page, size_t rank, const struct tally_row *site,
			       struct figure figure)
{
	const char *insn = names__insn(page->profile, site->key[SITE_INSN]);
	const char *label = profile__name(page->profile, site->key[SITE_LABEL]);
	struct words exits = words__count(site->count, "exit", "exits");
	struct words interval = figure__interval_words(figure);
	double total = (double)side_exits__at_sites(&page->exits);

	if (page->exits.ranks)
		text__line(page->out, "  %2zu. %s (%s%s%s) at %s in %s", rank, exits.text,
			   words__percent(figure.value, total, 1).text,
			   interval.text[0] ? "; " : "", interval.text, insn, label);
	else
		text__line(page->out, "    - at least %s%s%s%s at %s in %s", exits.text,
			   interval.text[0] ? " (" : "", interval.text, interval.text[0] ? ")" : "",
			   insn, label);
}

static void write_sites(const struct page *page, struct tally *sites)
{
	const struct profile *profile = page->profile;
	const struct exit_count *all = &page->exits;
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by_site(profile, page->processes);
	const struct exit_costs *costs = &page->interpreted.costs;
	size_t shown = exit_costs__order_shown(costs, profile, all, sites, TOP_SITES);

	if (shown)
		fprintf(page->out, "\n%s%s\n",
			all->ranks ? "Top Exit Sites" : "Exit Sites Seen, Not Ranked",
			all->is_bounded && !all->exact ? " (with 95% intervals)" : "");
	for (size_t i = 0; i < shown; i++) {
		const struct tally_row *site = &sites->rows[i];
		__cleanup(cleanup_free) char *location = site__location(profile, site);

		write_site_heading(page, i + 1, site, exit_parts__figure(&parts, all, site));
		if (location[0])
			text__line(page->out, "      %s", location);
		if (!costs->reason)
			text__line(page->out, "      Cost: %s of CPU time, in the interpreter",
				   time_kinds__cost(costs, site).text);
		exit_causes__write(&page->interpreted.causes, site, 6, page->out);
		write_callers(page, site);
	}
	cells__more(page->out, sites->count, TOP_SITES, "more site", "more sites");
}

static void write_other_returns(const struct page *page)
{
	static const char *const kinds[EXIT_KIND_COUNT][2] = {
		[EXIT_KIND_STUB] = { "stub exits", "a branch or entry could not be compiled" },
		[EXIT_KIND_EXCEPTION_RETURN] = { "exception returns",
						 "a frame that was entered by a handler returned" },
		[EXIT_KIND_UNCLASSIFIED] = { "unclassified", "their kind could not be proved" },
	};
	struct table table = cells__figure_table();

	if (!page->exits.counted)
		return;
	fprintf(page->out, "\nOther Returns to the Interpreter (outside the total%s)\n",
		page->exits.exact    ? ""
		: page->exits.scaled ? "; estimates"
				     : "; lower bounds");
	for (size_t kind = EXIT_KIND_SIDE + 1; kind < EXIT_KIND_COUNT; kind++)
		cells__figure(&table, kinds[kind][0], words__number(page->exits.by_kind[kind]).text,
			      kinds[kind][1]);
	table__finish(&table, page->out);
}

static void write_interpreted(const struct page *page)
{
	fputs("\nHot Methods in the Interpreter\n", page->out);
	if (page->interpreted.methods.count)
		time_kinds__write_methods(page->profile, &page->interpreted, TOP_INTERPRETED,
					  page->out);
	else if (page->interpreted.costs.samples)
		fputs("  No sample found a method in the interpreter.\n", page->out);
	else
		fputs("  n/a: no samples\n", page->out);
}

static void write_page(const struct profile *profile, const struct process_list *processes,
		       const char *name, FILE *out)
{
	__cleanup(tally__free) struct tally sites = side_exits__sites(profile, processes);
	struct page page = {
		.profile = profile,
		.processes = processes,
		.stats = jit_stats__of(profile, processes),
		.exits = side_exits__count(profile, processes),
		.interpreted = interpreted__of(profile, processes),
		.out = out,
	};
	/* What windows happened to see gives no shares. */
	__cleanup(tally__free) struct tally insns =
		page.exits.ranks ? side_exits__insns(&sites) : (struct tally){ 0 };

	if (write_header(&page, name)) {
		verdicts__write_jit(profile, processes, out);
		jit_sections__figures(&page.stats, processes, out);
		write_exit_statistics(&page, &insns);
		jit_sections__reasons(profile, &page.stats, &insns, out);
		write_sites(&page, &sites);
		write_other_returns(&page);
		invalidations__write(profile, processes, out);
		dispatches__write(profile, processes, out);
	}
	write_interpreted(&page);
	jit_stats__free(&page.stats);
	interpreted__free(&page.interpreted);
}

void exits__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_groups__free) struct process_groups groups =
		process_groups__of(profile, options->group_by);

	for (size_t i = 0; i < groups.count; i++) {
		fputs(i ? "\n\n" : "", out);
		write_page(profile, &groups.items[i].members, groups.items[i].name, out);
	}
	if (!groups.count)
		fputs("No Ruby process was traced.\n", out);
	notes__write(profile, out);
}
