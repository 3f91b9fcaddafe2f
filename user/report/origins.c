#include "report/origins.h"

#include "report/cells.h"
#include "report/values.h"

#define TOP_ROWS 8

static void write_gems(const struct origin_times *times, double samples, FILE *out)
{
	struct table table = { .indent = 2 };

	table__column(&table, "SELF", COLUMN_NUMBER);
	table__column(&table, "TOTAL", COLUMN_NUMBER);
	table__column(&table, "GEM", COLUMN_TEXT);
	for (size_t i = 0; i < times->count && i < TOP_ROWS; i++) {
		table__cell(&table, words__percent((double)times->items[i].self, samples, 1).text);
		table__cell(&table, words__percent((double)times->items[i].total, samples, 1).text);
		table__cell(&table, times->items[i].name);
	}
	fputs("\nTop gems\n", out);
	table__finish(&table, out);
}

void origins__write(const struct profile *profile, const struct process_list *processes, FILE *out)
{
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);
	__cleanup(origin_times__free) struct origin_times times =
		origins__times(origins, processes);
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, processes);
	struct table table = { .indent = 2 };

	if (!entries.count)
		return;
	/* With one origin there is nothing to tell apart. */
	if (times.count > 1)
		write_gems(&times, (double)entries.total, out);
	table__column(&table, "TOTAL", COLUMN_NUMBER);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(&entries, TOP_ROWS); i++) {
		table__cell(&table,
			    words__percent((double)entries.rows[i].count, (double)entries.total, 1)
				    .text);
		if (entries.rows[i].key[0] != NO_ENTRY_POINT) {
			cells__method(&table, profile, entries.rows[i].key[0]);
			continue;
		}
		table__cell(&table, NO_ENTRY_POINT_NAME);
		table__cell(&table, "");
	}
	fputs("\nTop entry points\n", out);
	table__finish(&table, out);
}

static json_t *entry_point_of(const struct profile *profile, const struct tally_row *row)
{
	const struct frame *frame =
		row->key[0] == NO_ENTRY_POINT ? NULL : &profile->frames[row->key[0]];
	json_t *object = json_object();

	PUT(object, "method", values__text(frame ? profile__name(profile, frame->label) : NULL));
	PUT(object, "path", values__text(frame ? profile__name(profile, frame->path) : NULL));
	PUT(object, "line",
	    frame && frame->first_line ? json_integer(frame->first_line) : json_null());
	PUT(object, "samples", values__count(row->count));
	return object;
}

void origins__add_json(json_t *object, const struct profile *profile,
		       const struct process_list *processes)
{
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);
	__cleanup(origin_times__free) struct origin_times times =
		origins__times(origins, processes);
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, processes);
	json_t *gems = json_array(), *points = json_array();

	for (const struct origin_time *time = times.items; time < times.items + times.count; time++)
		json_array_append_new(gems, json_pack("{sososo}", "name", values__text(time->name),
						      "self", values__count(time->self), "total",
						      values__count(time->total)));
	for (size_t i = 0; i < entries.count; i++)
		json_array_append_new(points, entry_point_of(profile, &entries.rows[i]));
	PUT(object, "gems", gems);
	PUT(object, "entry_points", points);
}
