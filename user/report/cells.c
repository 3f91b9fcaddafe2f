#include "report/cells.h"

#include "profile/names.h"

/* A longer name loses its modules before the table has to cut it. */
#define LONG_METHOD_COLUMNS 48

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
