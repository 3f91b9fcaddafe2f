#include "report/text/summary_by_line.h"

#include <stdlib.h>

#include "report/cells.h"
#include "report/exports.h"

struct line_total {
	uint64_t self, total;
	uint32_t active; /* how often it is on the current path */
};

struct by_line {
	struct stacks *stacks;
	const struct measure *measure;
	struct line_total *lines; /* by key */
	uint32_t *counted;	  /* the keys that have a total in this group */
	size_t counted_count;
	uint32_t *path;
	size_t depth, path_capacity;
	bool any;
	FILE *out;
};

static int by_count(const void *left, const void *right, void *context)
{
	const uint32_t *a = left, *b = right;
	const struct line_total *lines = context;

	if (lines[*a].self != lines[*b].self)
		return COMPARE(lines[*b].self, lines[*a].self);
	return COMPARE(lines[*b].total, lines[*a].total) ?: COMPARE(*a, *b);
}

/* Leaves the lines zeroed for the next group. */
static void write_group(struct by_line *report, const struct tree_node *root)
{
	const char *group = stacks__label(report->stacks, root->key).text;
	struct table table = { .indent = 2, .width = SIZE_MAX };

	qsort_r(report->counted, report->counted_count, sizeof(*report->counted), by_count,
		report->lines);
	table__columns(&table, WORDS("SELF", "SHARE", "TOTAL", "SHARE"), COLUMN_NUMBER);
	table__column(&table, "LINE", COLUMN_TEXT);
	for (size_t i = 0; i < report->counted_count; i++) {
		struct line_total *line = &report->lines[report->counted[i]];

		cells__share(&table, line->self, root->total);
		cells__share(&table, line->total, root->total);
		table__cell(&table, stacks__label(report->stacks, report->counted[i]).text);
		*line = (struct line_total){ 0 };
	}
	report->counted_count = 0;
	report->any = true;
	fprintf(report->out, "\n%s%s%s\n", measure__words(report->measure, root->total).text,
		group ? " in " : "", group ?: "");
	table__finish(&table, report->out);
}

static void enter(void *context, const struct tree_node *node)
{
	struct by_line *report = context;

	ARRAY_PUSH(report->path, report->depth, report->path_capacity, node->key);
	if (!node->depth)
		return;
	/* A leaf, such as an exit's instruction, counts for the line that holds it. */
	if (!report->measure->leaf)
		report->lines[node->key].self += node->self;
	else if (node->self)
		report->lines[report->path[node->depth - 1]].self += node->self;
	report->lines[node->key].active++;
}

static void leave(void *context, const struct tree_node *node)
{
	struct by_line *report = context;
	uint64_t total = node->total - (report->measure->leaf ? node->self : 0);
	struct line_total *line;

	report->depth--;
	if (!node->depth) {
		if (node->total)
			write_group(report, node);
		return;
	}
	line = &report->lines[node->key];
	if (--line->active || !total)
		return;
	if (!line->total)
		report->counted[report->counted_count++] = node->key;
	line->total += total;
}

void summary_by_line__write(const struct profile *profile, const struct report_options *options,
			    FILE *out)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(profile, options->source);
	struct by_line report = { .measure = &measures[options->source], .out = out };

	report.stacks = stacks__new(profile, options, false);
	report.lines = xcalloc(report.stacks->key_count, sizeof(*report.lines));
	report.counted = xcalloc(report.stacks->key_count, sizeof(*report.counted));
	text__wrapped(out, 0, "%s", notes.title);
	for (size_t i = 0; i < notes.remarks.count; i++)
		text__wrapped(out, 0, "%s", notes.remarks.lines[i]);
	stacks__walk(report.stacks, &(struct tree_visitor){ enter, leave, &report });
	if (!report.any)
		fprintf(out, "\n%s\n", measure__words(report.measure, 0).text);

	stacks__free(report.stacks);
	free(report.lines);
	free(report.counted);
	free(report.path);
}
