/* Text in aligned columns. Cells are escaped, and long ones are cut so that rows fit the page. */
#pragma once

#include "util/text.h"

#define MAX_TABLE_COLUMNS 13

enum column_style {
	COLUMN_NUMBER, /* aligned right */
	COLUMN_TIGHT,  /* aligned right, and closer to the column before */
	COLUMN_TEXT,   /* may lose its end */
	COLUMN_PATH,   /* may lose its start */
};

struct column {
	const char *heading; /* NULL in the first column for a table without headings */
	enum column_style style;
};

/* Zero it, and set the first fields. */
struct table {
	size_t indent;
	size_t width; /* the columns that rows may fill; 0 for the page */
	struct column columns[MAX_TABLE_COLUMNS];
	size_t column_count;
	char **cells;
	size_t cell_count, cell_capacity;
};

void table__column(struct table *table, const char *heading, enum column_style style);
/* Several of one style, with headings that end in NULL. */
void table__columns(struct table *table, const char *const *headings, enum column_style style);

/* Cells fill the rows from left to right. */
void table__cell(struct table *table, const char *text);
void table__take_cell(struct table *table, char *text); /* and frees the text */

/* Prints the table, and frees its cells. */
void table__finish(struct table *table, FILE *out);
