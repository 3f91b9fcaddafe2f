#include "report/table.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

#define NARROWEST_CUT 10

void table__column(struct table *table, const char *heading, enum column_style style)
{
	assert(table->column_count < MAX_TABLE_COLUMNS && !table->cell_count);
	table->columns[table->column_count++] = (struct column){ heading, style };
}

void table__columns(struct table *table, const char *const *headings, enum column_style style)
{
	for (; *headings; headings++)
		table__column(table, *headings, style);
}

void table__cell(struct table *table, const char *text)
{
	ARRAY_PUSH(table->cells, table->cell_count, table->cell_capacity,
		   escape__printable_copy(text, strlen(text)));
}

void table__take_cell(struct table *table, char *text)
{
	table__cell(table, text);
	free(text);
}

static size_t gap_before(const struct table *table, size_t column)
{
	if (!column)
		return table->indent;
	return table->columns[column].style == COLUMN_TIGHT ? 1 : 2;
}

static bool is_text(const struct column *column)
{
	return column->style == COLUMN_TEXT || column->style == COLUMN_PATH;
}

/* Names say more than paths, so a path gives way until it is two thirds as wide. */
static size_t *widest_text(const struct table *table, size_t *widths)
{
	size_t *widest = NULL, most = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		size_t weight = widths[i] * (table->columns[i].style == COLUMN_PATH ? 3 : 2);

		if (is_text(&table->columns[i]) && widths[i] > NARROWEST_CUT && weight > most) {
			most = weight;
			widest = &widths[i];
		}
	}
	return widest;
}

static void measure(const struct table *table, size_t *widths)
{
	size_t limit = table->width ? table->width : PAGE_COLUMNS, total = 0, *widest;

	for (size_t column = 0; column < table->column_count; column++) {
		const char *heading = table->columns[column].heading;

		widths[column] = heading ? strlen(heading) : 0;
		for (size_t i = column; i < table->cell_count; i += table->column_count) {
			size_t width = text__columns(table->cells[i]);

			if (width > widths[column])
				widths[column] = width;
		}
		total += gap_before(table, column) + widths[column];
	}
	for (; total > limit && (widest = widest_text(table, widths)); total--)
		(*widest)--;
}

static void cut(struct buffer *cell, const char *text, size_t width, enum column_style style)
{
	size_t columns = text__columns(text), kept = width - strlen(ELLIPSIS);
	const char *end;

	if (columns <= width) {
		buffer__add(cell, text);
	} else if (style == COLUMN_PATH) {
		end = text + text__fitting(text, columns - kept);
		if (text__columns(end) > kept)
			end += text__fitting(end, 2);
		buffer__printf(cell, ELLIPSIS "%s", strchr(end, '/') ? strchr(end, '/') : end);
	} else {
		buffer__printf(cell, "%.*s" ELLIPSIS, (int)text__fitting(text, kept), text);
	}
}

static void print_row(const struct table *table, const char *const *cells, const size_t *widths,
		      FILE *out)
{
	size_t blanks = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		__cleanup(buffer__free) struct buffer cell = { 0 };
		bool left = is_text(&table->columns[i]);
		size_t padding;

		cut(&cell, cells[i], widths[i], table->columns[i].style);
		padding = widths[i] - text__columns(buffer__string(&cell));
		blanks += gap_before(table, i) + (left ? 0 : padding);
		if (cell.length) {
			fprintf(out, "%*s%s", (int)blanks, "", cell.bytes);
			blanks = 0;
		}
		blanks += left ? padding : 0;
	}
	fputc('\n', out);
}

void table__finish(struct table *table, FILE *out)
{
	const char *headings[MAX_TABLE_COLUMNS] = { 0 };
	size_t widths[MAX_TABLE_COLUMNS] = { 0 };

	measure(table, widths);
	for (size_t i = 0; i < table->column_count; i++)
		headings[i] = table->columns[i].heading;
	if (headings[0])
		print_row(table, headings, widths, out);
	for (size_t i = 0; i + table->column_count <= table->cell_count; i += table->column_count)
		print_row(table, (const char *const *)&table->cells[i], widths, out);
	for (size_t i = 0; i < table->cell_count; i++)
		free(table->cells[i]);
	free(table->cells);
}
