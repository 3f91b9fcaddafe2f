#include "report/text/summary.h"

#include <inttypes.h>

#include "analysis/cpu_time.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/methods.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/process_groups.h"
#include "report/sections/allocations.h"
#include "report/sections/causes.h"
#include "report/sections/compiles.h"
#include "report/sections/endpoints.h"
#include "report/sections/failures.h"
#include "report/sections/findings.h"
#include "report/sections/jit_sections.h"
#include "report/sections/memory.h"
#include "report/sections/notes.h"
#include "report/sections/origins.h"
#include "report/sections/slow_requests.h"
#include "report/sections/time_kinds.h"
#include "report/sections/verdicts.h"
#include "report/sections/waits.h"

#define TOP_PROCESSES 10
#define TOP_METHODS 10
#define TOP_SITES 5
/* Wider than the page, since workers differ only at the ends of their titles. */
#define PROCESS_TABLE_COLUMNS 110
#define HOST_COLUMNS 20

/* The columns that only some recordings have. */
struct extra_columns {
	bool container, cpu;
};

static void add_cpu_time(struct table *table, const struct profile *profile,
			 const struct process_list *processes)
{
	struct cpu_time time = cpu_time__of(profile, processes);

	table__take_cell(table, time.is_accounted ? xasprintf("%.*f s", time.seconds < 10 ? 2 : 1,
							      time.seconds)
						  : xstrdup("n/a"));
}

static void add_places(struct table *table, const struct process_list *processes)
{
	uint64_t total = process_list__total(processes, COUNTED_SAMPLES);

	table__cell(table, words__number(total).text);
	for (size_t i = 0; i < PLACE_COUNT; i++)
		table__cell(table, place_share__why_unknown_in(processes, i)
					   ? "n/a"
					   : words__percent(process_list__samples_in(processes, i),
							    total, 0)
						     .text);
}

static void add_process(struct table *table, const struct profile *profile,
			const struct process *process, struct extra_columns has)
{
	bool known = process__is_known(profile, process);

	table__take_cell(table, known ? xasprintf("%" PRIu64, process->pid) : xstrdup("n/a"));
	if (profile->names_hosts)
		table__cell(table, process->host);
	if (has.container)
		table__take_cell(table, names__container(process));
	table__take_cell(table, known ? xasprintf("%s %s", process->ruby, names__jit(process))
				      : xstrdup("n/a"));
	if (has.cpu)
		add_cpu_time(table, profile, ALONE(process));
	add_places(table, ALONE(process));
	table__cell(table, !known ? "(unknown process)" : process->title ? process->title : "");
}

/* One row for the processes that the list leaves out. */
static void add_others(struct table *table, const struct profile *profile,
		       const struct process_list *all, const struct tally *busiest,
		       struct extra_columns has)
{
	__cleanup(process_list__free) struct process_list others = { 0 };

	others.items = xcalloc(all->count, sizeof(*others.items));
	for (size_t i = TOP_PROCESSES; i < busiest->count; i++)
		others.items[others.count++] = all->items[busiest->rows[i].key[0]];
	for (int i = 0; i < 2 + profile->names_hosts + has.container; i++)
		table__cell(table, "");
	if (has.cpu)
		add_cpu_time(table, profile, &others);
	add_places(table, &others);
	table__take_cell(table, xasprintf("(%s)", words__count(busiest->count - TOP_PROCESSES,
							       "more process", "more processes")
							  .text));
}

static void write_processes(const struct profile *profile, const struct process_list *all,
			    FILE *out)
{
	static const char *const places[PLACE_COUNT] = {
		[PLACE_JIT] = "JIT", [PLACE_INTERPRETER] = "INTERP", [PLACE_NATIVE] = "NATIVE",
		[PLACE_GC] = "GC",   [PLACE_JIT_COMPILE] = "COMP",   [PLACE_KERNEL] = "KERN",
	};
	__cleanup(tally__free) struct tally busiest = { 0 };
	struct table table = { .indent = 2, .width = PROCESS_TABLE_COLUMNS };
	struct extra_columns has = { 0 };

	for (size_t i = 0; i < all->count; i++) {
		TALLY_ADD(&busiest, all->items[i]->totals[COUNTED_SAMPLES], i);
		has.container |= process__is_in_container(all->items[i]);
		has.cpu |= !cpu_time__why_unaccounted(profile, all->items[i]);
	}
	tally__rank(&busiest);
	table__column(&table, "PID", COLUMN_NUMBER);
	if (profile->names_hosts) {
		table__column(&table, "HOST", COLUMN_TEXT);
		table.width += HOST_COLUMNS;
	}
	if (has.container)
		table__column(&table, "CONTAINER", COLUMN_PATH);
	table__column(&table, "RUBY", COLUMN_TEXT);
	if (has.cpu)
		table__column(&table, "CPU", COLUMN_NUMBER);
	table__column(&table, "SAMPLES", COLUMN_NUMBER);
	for (size_t i = 0; i < PLACE_COUNT; i++)
		table__column(&table, places[i], COLUMN_TIGHT);
	table__column(&table, "TITLE", COLUMN_TEXT);
	for (size_t i = 0; i < tally__top(&busiest, TOP_PROCESSES); i++)
		add_process(&table, profile, all->items[busiest.rows[i].key[0]], has);
	if (busiest.count > TOP_PROCESSES)
		add_others(&table, profile, all, &busiest, has);
	fputs("\nProcesses\n", out);
	table__finish(&table, out);
	cells__paragraph(out, 2, cpu_time__probes_note(profile, all));
}

/* Returns whether the list has the frame of context switches. */
static bool write_top_methods(const struct profile *profile, const struct method_time *times,
			      uint64_t whole, bool by_self, FILE *out)
{
	__cleanup(tally__free) struct tally top = methods__rank(profile, times, !by_self);
	struct table table = { .indent = 2 };
	bool has_switches = false;

	table__columns(&table, WORDS("SELF", "TOTAL"), COLUMN_NUMBER);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(&top, TOP_METHODS); i++) {
		uint64_t method = top.rows[i].key[0];

		cells__method_times(&table, profile, times, method, whole);
		has_switches |= profile__is_context_switch(profile, &profile->frames[method]);
	}
	table__finish(&table, out);
	return has_switches;
}

static void write_rankings(const struct profile *profile, const struct origins *origins,
			   const struct process_list *all, enum measure_id source,
			   bool has_endpoints, FILE *out)
{
	const struct measure *measure = &measures[source];
	__cleanup(stack_weights__free) struct stack_weights weights =
		stack_weights__of(source, profile, all);
	__cleanup(stack_weights__free) struct stack_weights shown =
		stack_weights__of(source, profile, all);
	__cleanup(cleanup_free) struct method_time *times = NULL;

	if (!measure->time_shares && (!weights.total || !weights.ranks)) {
		/* The section on allocations has said why. */
		if (!measure__is_of_allocations(measure))
			fprintf(out, "\nToo few %s were seen to rank methods by them.\n",
				measure->units);
		return;
	}
	if (!weights.total) {
		fputs("\nNo samples: no traced Ruby was caught running on a CPU.\n", out);
		return;
	}
	stack_weights__show(&shown, profile);
	times = methods__times(profile, &shown, NULL);
	fprintf(out, "\nTop methods by %s\n", measure->by_self);
	if (write_top_methods(profile, times, weights.total, true, out))
		text__wrapped(out, 2, "%s", CONTEXT_SWITCH_MEANING);
	fprintf(out, "\nTop methods by %s\n", measure->by_total);
	write_top_methods(profile, times, weights.total, false, out);
	origins__write_gems(origins, &weights, measure->by, out);
	if (!has_endpoints)
		origins__write_entry_points(profile, origins, &weights, measure->by, out);
}

static void write_exits(const struct profile *profile, const struct process_list *all,
			const struct interpreted *interpreted, FILE *out)
{
	const struct exit_costs *costs = &interpreted->costs;
	struct exit_count count = side_exits__count(profile, all);
	__cleanup(tally__free) struct tally sites = side_exits__sites(profile, all);
	__cleanup(exit_parts__free) struct exit_parts parts = exit_parts__by_site(profile, all);
	size_t shown = exit_costs__order_shown(costs, profile, &count, &sites, TOP_SITES);
	bool intervals = count.is_bounded && !count.exact;
	struct table table = { .indent = 2 };

	fputs(!shown	    ? "\n"
	      : count.ranks ? "\nTop exit sites\n"
			    : "\nExit sites seen, not ranked\n",
	      out);
	cells__paragraph(out, shown ? 2 : 0, side_exits__sentence(&count));
	if (!shown)
		return;
	if (!costs->reason)
		table__column(&table, "COST", COLUMN_NUMBER);
	table__column(&table, count.ranks ? "EXITS" : "AT LEAST", COLUMN_NUMBER);
	if (count.ranks)
		table__column(&table, "SHARE", COLUMN_NUMBER);
	if (intervals)
		table__column(&table, INTERVAL_HEADING, COLUMN_NUMBER);
	table__column(&table, "INSTRUCTION", COLUMN_TEXT);
	cells__method_columns(&table);
	for (const struct tally_row *site = sites.rows; site < sites.rows + shown; site++) {
		if (!costs->reason)
			table__cell(&table, time_kinds__cost(costs, site).text);
		if (count.ranks)
			cells__share(&table, site->count, side_exits__at_sites(&count));
		else
			table__cell(&table, words__number(site->count).text);
		if (intervals)
			table__cell(&table,
				    figure__interval_words(exit_parts__figure(&parts, &count, site))
					    .text);
		cells__site(&table, profile, site);
	}
	table__finish(&table, out);
	fputs("  At the first site:\n", out);
	exit_causes__write(&interpreted->causes, &sites.rows[0], 4, out);
}

static void write_compiles(const struct profile *profile, const struct process_list *all, FILE *out)
{
	size_t shown = 0;

	if (!profile->compiles.filter)
		return;
	fputs("\nCompilations (--format compiles lists them)\n", out);
	for (size_t i = 0; i < all->count && shown < TOP_SITES; i++) {
		const struct process *process = all->items[i];
		__cleanup(cleanup_free) char *sentence = NULL, *pid = names__pid(process);

		if (profile->compiles.count && !process->compiles.count)
			continue;
		sentence = compiles__sentence(profile, process);
		text__wrapped(out, 2, "%s: %s", pid, sentence);
		shown++;
	}
}

static void write_group(const struct profile *profile, const struct origins *origins,
			const struct process_list *members, enum measure_id source, FILE *out)
{
	__cleanup(interpreted__free) struct interpreted interpreted =
		interpreted__of(profile, members);
	__cleanup(findings__free) struct findings findings =
		findings__of(profile, members, origins, &interpreted);
	bool has_endpoints;

	findings__write(profile, &findings, out);
	has_endpoints = endpoints__write(profile, members, source ?: MEASURE_CPU, out);
	endpoints__write_own_lines(profile, origins, members, source ?: MEASURE_CPU, out);
	slow_requests__write(profile, origins, members, out);
	/* By default it has both CPU time and waits. */
	if (source == MEASURE_DEFAULT || measure__has_type(&measures[source], COUNTED_WAITS))
		waits__write(profile, origins, members, out);
	write_processes(profile, members, out);
	memory__write(members, out);
	allocations__write(profile, members, out);
	write_rankings(profile, origins, members, source ?: MEASURE_CPU, has_endpoints, out);
	time_kinds__write_native(members, out);
	time_kinds__write_interpreted(&interpreted, out);
	verdicts__write_jit(profile, members, out);
	write_exits(profile, members, &interpreted, out);
	write_compiles(profile, members, out);
}

void summary__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	enum label_id group_by = options->group_by ?: LABEL_NONE;
	__cleanup(process_groups__free) struct process_groups groups =
		process_groups__of(profile, group_by);
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);
	__cleanup(cleanup_free) char *recording = names__recording(profile);

	text__wrapped(out, 0, "%s of %s",
		      words__count(profile->totals[COUNTED_SAMPLES], "sample", "samples").text,
		      recording);
	jit_sections__warn(profile, &all, out);
	for (size_t i = 0; i < groups.count; i++) {
		if (group_by != LABEL_NONE) {
			fputs("\n\n", out);
			text__wrapped(out, 0, "Summary of %s", groups.items[i].name);
		}
		write_group(profile, origins, &groups.items[i].members, options->source, out);
	}
	if (!groups.count)
		fputs("\nNo Ruby process was traced.\n", out);
	failure_report__write(profile, out);
	notes__write(profile, out);
}
