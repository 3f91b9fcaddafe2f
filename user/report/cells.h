/* Cells and sentences that the text reports share. */
#pragma once

#include "analysis/methods.h"
#include "report/table.h"

#define INTERVAL_HEADING "95% INTERVAL"

/* "12.5%" */
void cells__percent(struct table *table, uint64_t part, uint64_t whole);
/* Two cells: the count, and its share of `total`. */
void cells__share(struct table *table, uint64_t count, uint64_t total);

/* A table of figures, each with a name, a value and a remark; and the cells of one. */
struct table cells__figure_table(void);
void cells__figure(struct table *table, const char *name, const char *value, const char *remark);

/* The columns for a method's name and definition, and their cells. */
void cells__method_columns(struct table *table);
void cells__method(struct table *table, const struct profile *profile, uint64_t method);
/* The same, after its own and its total share. */
void cells__method_times(struct table *table, const struct profile *profile,
			 const struct method_time *times, uint64_t method, uint64_t whole);
/* The same for a row of side_exits__sites, after its instruction. */
void cells__site(struct table *table, const struct profile *profile, const struct tally_row *site);
/* The cell for a name alone. */
void cells__label(struct table *table, const char *label);

/* Prints a text as text__wrapped does, and frees it. NULL prints nothing. */
void cells__paragraph(FILE *out, int indent, char *text);

/* "  and 3 more sites (see --format json)", if there are more than were shown. */
void cells__more(FILE *out, uint64_t count, uint64_t shown, const char *one, const char *many);

/* A line for each of the innermost frames. The first begins with `word`, the rest with "from". */
void cells__backtrace(FILE *out, const struct profile *profile, uint32_t stack, size_t limit,
		      const char *word);
