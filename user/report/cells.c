#include "report/cells.h"

#include <math.h>

#include "profile/names.h"

/* A longer name loses its modules before the table has to cut it. */
#define LONG_METHOD_COLUMNS 48
#define LARGEST_COUNT 1e18

void cells__share(struct table *table, uint64_t count, uint64_t total)
{
	table__cell(table, words__number(count).text);
	table__cell(table, words__percent((double)count, (double)total, 1).text);
}

struct table cells__figure_table(void)
{
	struct table table = { .indent = 2, .width = SIZE_MAX };

	table__column(&table, NULL, COLUMN_TEXT);
	table__column(&table, NULL, COLUMN_NUMBER);
	table__column(&table, NULL, COLUMN_TEXT);
	return table;
}

void cells__figure(struct table *table, const char *name, const char *value, const char *remark)
{
	table__cell(table, name);
	table__cell(table, value);
	table__cell(table, remark);
}

void cells__method_columns(struct table *table)
{
	table__column(table, "METHOD", COLUMN_TEXT);
	table__column(table, "LOCATION", COLUMN_PATH);
}

void cells__label(struct table *table, const char *label)
{
	if (text__columns(label) > LONG_METHOD_COLUMNS)
		table__take_cell(table, names__without_modules(label));
	else
		table__cell(table, label);
}

void cells__method(struct table *table, const struct profile *profile, uint64_t method)
{
	__cleanup(cleanup_free) char *label = names__method(profile, &profile->frames[method]);

	cells__label(table, label);
	table__take_cell(table, names__definition(profile, &profile->frames[method]));
}

char *cells__probe_cost(const struct exit_count *count)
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

struct words cells__interval(struct figure figure)
{
	struct words words = { "" };

	if (figure.has_interval && figure.interval[0] < figure.interval[1])
		snprintf(words.text, sizeof(words.text), "%.28s to %.28s",
			 words__number((uint64_t)fmin(figure.interval[0], LARGEST_COUNT)).text,
			 words__number((uint64_t)fmin(figure.interval[1], LARGEST_COUNT)).text);
	return words;
}

char *cells__exit_count(const struct exit_count *count)
{
	struct words exits =
		words__count(count->by_kind[EXIT_KIND_SIDE], "side exit", "side exits");
	struct words from = { "" }, seen = words__number(count->seen);
	struct words interval = cells__interval(side_exits__figure(count, MARGIN_95));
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
