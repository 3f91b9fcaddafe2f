#include "report/cells.h"

#include <stdlib.h>

#include "analysis/exits/site.h"
#include "profile/names.h"

/* A longer name loses its modules before the table has to cut it. */
#define LONG_METHOD_COLUMNS 48

void cells__percent(struct table *table, uint64_t part, uint64_t whole)
{
	table__cell(table, words__percent(part, whole, 1).text);
}

void cells__share(struct table *table, uint64_t count, uint64_t total)
{
	table__cell(table, words__number(count).text);
	cells__percent(table, count, total);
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

void cells__method_times(struct table *table, const struct profile *profile,
			 const struct method_time *times, uint64_t method, uint64_t whole)
{
	cells__percent(table, times[method].self, whole);
	cells__percent(table, times[method].total, whole);
	cells__method(table, profile, method);
}

void cells__site(struct table *table, const struct profile *profile, const struct tally_row *site)
{
	table__cell(table, names__insn(profile, site->key[SITE_INSN]));
	cells__label(table, profile__name(profile, site->key[SITE_LABEL]));
	table__take_cell(table, site__location(profile, site));
}

void cells__paragraph(FILE *out, int indent, char *text)
{
	if (text)
		text__wrapped(out, indent, "%s", text);
	free(text);
}

void cells__more(FILE *out, uint64_t count, uint64_t shown, const char *one, const char *many)
{
	if (count > shown)
		text__line(out, "  and %s (see --format json)",
			   words__count(count - shown, one, many).text);
}

void cells__backtrace(FILE *out, const struct profile *profile, uint32_t stack, size_t limit,
		      const char *word)
{
	for (; limit && stack != ROOT_STACK; limit--, stack = profile->stacks[stack].caller) {
		__cleanup(cleanup_free) char *text =
			names__caller(profile, profile__leaf(profile, stack));

		text__line(out, "      %4s %s", word, text);
		word = "from";
	}
}
