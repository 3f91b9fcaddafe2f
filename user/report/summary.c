/* The `summary` format: a recording on one screen or two. */
#include <inttypes.h>
#include <stdlib.h>

#include "profile/methods.h"
#include "report/causes.h"
#include "report/caveats.h"
#include "report/cells.h"
#include "report/compiles.h"
#include "report/failures.h"
#include "report/formats.h"
#include "report/jit_sections.h"
#include "report/names.h"
#include "report/origins.h"

#define TOP_PROCESSES 10
#define TOP_METHODS 10
#define TOP_WAITS 5
#define TOP_SITES 5
/* Wider than the page, since workers differ only at the ends of their titles. */
#define PROCESS_TABLE_COLUMNS 110
#define HOST_COLUMNS 20

static void add_places(struct table *table, const uint64_t *samples)
{
	uint64_t total = 0;

	for (size_t i = 0; i < PLACE_COUNT; i++)
		total += samples[i];
	table__cell(table, words__number(total).text);
	for (size_t i = 0; i < PLACE_COUNT; i++)
		table__cell(table, words__percent((double)samples[i], (double)total, 0).text);
}

static void add_process(struct table *table, const struct profile *profile,
			const struct process *process, bool containers)
{
	bool known = process__is_known(profile, process);

	table__take_cell(table, known ? xasprintf("%" PRIu64, process->pid) : xstrdup("n/a"));
	if (profile->names_hosts)
		table__cell(table, process->host);
	if (containers)
		table__take_cell(table, names__container(process));
	table__take_cell(table, known ? xasprintf("%s %s", process->ruby, names__jit(process))
				      : xstrdup("n/a"));
	add_places(table, process->samples);
	table__cell(table, !known ? "(unknown process)" : process->title ? process->title : "");
}

/* One row for the processes that the list leaves out. */
static void add_others(struct table *table, const struct process_list *all,
		       const struct tally *busiest, int blanks)
{
	uint64_t samples[PLACE_COUNT] = { 0 };

	for (size_t i = TOP_PROCESSES; i < busiest->count; i++)
		for (size_t place = 0; place < PLACE_COUNT; place++)
			samples[place] += all->items[busiest->rows[i].key[0]]->samples[place];
	for (int i = 0; i < blanks; i++)
		table__cell(table, "");
	add_places(table, samples);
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
	bool containers = false;

	for (size_t i = 0; i < all->count; i++) {
		TALLY_ADD(&busiest, all->items[i]->totals[MEASURE_SAMPLES], i);
		containers |= all->items[i]->container_id[0] || all->items[i]->container_name[0];
	}
	tally__rank(&busiest);
	table__column(&table, "PID", COLUMN_NUMBER);
	if (profile->names_hosts) {
		table__column(&table, "HOST", COLUMN_TEXT);
		table.width += HOST_COLUMNS;
	}
	if (containers)
		table__column(&table, "CONTAINER", COLUMN_PATH);
	table__column(&table, "RUBY", COLUMN_TEXT);
	table__column(&table, "SAMPLES", COLUMN_NUMBER);
	for (size_t i = 0; i < PLACE_COUNT; i++)
		table__column(&table, places[i], COLUMN_TIGHT);
	table__column(&table, "TITLE", COLUMN_TEXT);
	for (size_t i = 0; i < tally__top(&busiest, TOP_PROCESSES); i++)
		add_process(&table, profile, all->items[busiest.rows[i].key[0]], containers);
	if (busiest.count > TOP_PROCESSES)
		add_others(&table, all, &busiest, 2 + profile->names_hosts + containers);
	fputs("\nProcesses\n", out);
	table__finish(&table, out);
}

static void write_top_methods(const struct profile *profile, const struct method_time *times,
			      bool by_self, FILE *out)
{
	double samples = (double)profile->totals[MEASURE_SAMPLES];
	__cleanup(tally__free) struct tally top = { 0 };
	struct table table = { .indent = 2 };

	for (size_t i = 0; i < profile->frame_count; i++)
		if (by_self ? times[i].self : times[i].total)
			TALLY_ADD(&top, by_self ? times[i].self : times[i].total, i);
	tally__rank(&top);
	table__column(&table, "SELF", COLUMN_NUMBER);
	table__column(&table, "TOTAL", COLUMN_NUMBER);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(&top, TOP_METHODS); i++) {
		uint64_t method = top.rows[i].key[0];

		table__cell(&table, words__percent((double)times[method].self, samples, 1).text);
		table__cell(&table, words__percent((double)times[method].total, samples, 1).text);
		cells__method(&table, profile, method);
	}
	fprintf(out, "\nTop methods by %s time\n", by_self ? "self" : "total");
	table__finish(&table, out);
}

static void write_methods(const struct profile *profile, const struct process_list *all, FILE *out)
{
	struct method_time *times;

	if (!profile->totals[MEASURE_SAMPLES]) {
		fputs("\nNo samples: no traced Ruby was caught running on a CPU.\n", out);
		return;
	}
	times = methods__times(profile, all);
	write_top_methods(profile, times, true, out);
	write_top_methods(profile, times, false, out);
	free(times);
}

static void write_waits(const struct profile *profile, const struct process_list *all, FILE *out)
{
	__cleanup(tally__free) struct tally waits = methods__waiting(profile, all);
	struct table table = { .indent = 2 };

	if (!waits.count)
		return;
	table__column(&table, "TIME", COLUMN_NUMBER);
	table__column(&table, "WAIT", COLUMN_TEXT);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(&waits, TOP_WAITS); i++) {
		table__cell(&table, words__seconds(waits.rows[i].count).text);
		table__take_cell(&table,
				 names__method(profile, &profile->frames[waits.rows[i].key[0]]));
		cells__method(&table, profile, waits.rows[i].key[1]);
	}
	fputs("\nTop waits, summed over threads\n", out);
	table__finish(&table, out);
}

static void explain_top_site(const struct profile *profile, const struct process_list *all,
			     const struct tally_row *site, FILE *out)
{
	__cleanup(exit_causes__free) struct exit_causes causes = exit_causes__of(profile, all);

	exit_causes__write(&causes, site, "  At the first site:", 4, out);
}

static void write_exits(const struct profile *profile, const struct process_list *all, FILE *out)
{
	struct exit_count count = side_exits__count(profile, all);
	__cleanup(cleanup_free) char *sentence = cells__exit_count(&count);
	__cleanup(tally__free) struct tally sites = side_exits__sites(profile, all);
	__cleanup(exit_parts__free) struct exit_parts parts = exit_parts__by_site(profile, all);
	size_t shown = side_exits__order_shown(profile, &count, &sites, TOP_SITES);
	bool intervals = count.is_bounded && !count.exact;
	struct table table = { .indent = 2 };

	fputs(!shown	    ? "\n"
	      : count.ranks ? "\nTop exit sites\n"
			    : "\nExit sites seen, not ranked\n",
	      out);
	text__wrapped(out, shown ? 2 : 0, "%s", sentence);
	if (!shown)
		return;
	table__column(&table, count.ranks ? "EXITS" : "AT LEAST", COLUMN_NUMBER);
	if (count.ranks)
		table__column(&table, "SHARE", COLUMN_NUMBER);
	if (intervals)
		table__column(&table, INTERVAL_HEADING, COLUMN_NUMBER);
	table__column(&table, "INSTRUCTION", COLUMN_TEXT);
	cells__method_columns(&table);
	for (const struct tally_row *site = sites.rows; site < sites.rows + shown; site++) {
		const uint64_t *key = site->key;

		if (count.ranks)
			cells__share(&table, site->count, side_exits__at_sites(&count));
		else
			table__cell(&table, words__number(site->count).text);
		if (intervals)
			table__cell(&table,
				    cells__interval(exit_parts__figure(&parts, &count, site)).text);
		table__cell(&table, names__insn(profile, key[SITE_INSN]));
		cells__label(&table, profile__name(profile, key[SITE_LABEL]));
		table__take_cell(&table, names__location(profile__name(profile, key[SITE_PATH]),
							 (int64_t)key[SITE_LINE]));
	}
	table__finish(&table, out);
	explain_top_site(profile, all, &sites.rows[0], out);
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

void summary__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(cleanup_free) char *recording = names__recording(profile);

	(void)options;
	text__wrapped(out, 0, "%s of %s",
		      words__count(profile->totals[MEASURE_SAMPLES], "sample", "samples").text,
		      recording);
	jit_sections__warn(profile, &all, out);
	if (all.count) {
		write_processes(profile, &all, out);
		write_methods(profile, &all, out);
		origins__write(profile, &all, out);
		write_waits(profile, &all, out);
		write_exits(profile, &all, out);
		write_compiles(profile, &all, out);
	} else {
		fputs("\nNo Ruby process was traced.\n", out);
	}
	failure_report__write(profile, out);
	caveats__write(profile, out);
}
