#include "report/sections/origins.h"

#include "report/cells.h"
#include "report/values.h"

#define TOP_ROWS 8

static void write_gems(const struct origin_times *times, uint64_t whole, const char *measure,
		       FILE *out)
{
	struct table table = { .indent = 2 };

	/* With one origin there is nothing to tell apart. */
	if (times->count < 2)
		return;
	table__columns(&table, WORDS("SELF", "TOTAL"), COLUMN_NUMBER);
	table__column(&table, "GEM", COLUMN_TEXT);
	for (size_t i = 0, shown = 0; i < times->count; i++) {
		const struct origin_time *gem = &times->items[i];

		if (gem->passes_on || shown++ >= TOP_ROWS)
			continue;
		cells__percent(&table, gem->self, whole);
		cells__percent(&table, gem->total, whole);
		table__cell(&table, gem->name);
	}
	fprintf(out, "\nTop gems%s\n", measure);
	table__finish(&table, out);
}

void origins__write(const struct profile *profile, const struct origins *origins,
		    const struct stack_weights *weights, const char *measure, FILE *out)
{
	__cleanup(origin_times__free) struct origin_times times = origins__times(origins, weights);
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, weights);
	struct table table = { .indent = 2 };

	if (!entries.count)
		return;
	write_gems(&times, entries.total, measure, out);
	table__column(&table, "TOTAL", COLUMN_NUMBER);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(&entries, TOP_ROWS); i++) {
		cells__percent(&table, entries.rows[i].count, entries.total);
		if (entries.rows[i].key[0] != NO_ENTRY_POINT) {
			cells__method(&table, profile, entries.rows[i].key[0]);
			continue;
		}
		table__cell(&table, NO_ENTRY_POINT_NAME);
		table__cell(&table, "");
	}
	fprintf(out, "\nTop entry points%s\n", measure);
	table__finish(&table, out);
}

static json_t *entry_point_of(const struct profile *profile, const struct tally_row *row)
{
	struct frame frame =
		row->key[0] == NO_ENTRY_POINT ? (struct frame){ 0 } : profile->frames[row->key[0]];
	json_t *object = json_object();

	values__put_line(object, profile, frame.label, frame.path, frame.first_line);
	PUT(object, "samples", values__count(row->count));
	return object;
}

void origins__add_json(json_t *object, const struct profile *profile, const struct origins *origins,
		       const struct process_list *processes)
{
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(MEASURE_CPU, profile, processes);
	__cleanup(origin_times__free) struct origin_times times = origins__times(origins, &samples);
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, &samples);
	json_t *gems = json_array(), *points = json_array();

	for (const struct origin_time *time = times.items; time < times.items + times.count; time++)
		json_array_append_new(
			gems, json_pack("{sosososb}", "name", values__text(time->name), "self",
					values__count(time->self), "total",
					values__count(time->total), "passes_on", time->passes_on));
	for (size_t i = 0; i < entries.count; i++)
		json_array_append_new(points, entry_point_of(profile, &entries.rows[i]));
	PUT(object, "gems", gems);
	PUT(object, "entry_points", points);
}
