/* Cells and sentences that the text reports share. */
#pragma once

#include "profile/model.h"
#include "report/table.h"

#define INTERVAL_HEADING "95% INTERVAL"

/* Two cells: the count, and its share of `total`. */
void cells__share(struct table *table, uint64_t count, uint64_t total);

/* A table of figures, each with a name, a value and a remark; and the cells of one. */
struct table cells__figure_table(void);
void cells__figure(struct table *table, const char *name, const char *value, const char *remark);

/* The columns for a method's name and definition, and their cells. */
void cells__method_columns(struct table *table);
void cells__method(struct table *table, const struct profile *profile, uint64_t method);
/* The cell for a name alone. */
void cells__label(struct table *table, const char *label);
