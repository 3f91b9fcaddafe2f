#include "report/sections/origins.h"

#include "analysis/app/endpoints.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_ROWS 8

void origins__write_gems(const struct origins *origins, const struct stack_weights *weights,
			 const char *measure, FILE *out)
{
	__cleanup(origin_times__free) struct origin_times times = origins__times(origins, weights);
	struct table table = { .indent = 2 };

	/* With one origin there is nothing to tell apart. */
	if (times.count < 2)
		return;
	table__columns(&table, WORDS("SELF", "TOTAL"), COLUMN_NUMBER);
	table__column(&table, "GEM", COLUMN_TEXT);
	for (size_t i = 0, shown = 0; i < times.count; i++) {
		const struct origin_time *gem = &times.items[i];

		if (gem->passes_on || shown++ >= TOP_ROWS)
			continue;
		cells__percent(&table, gem->self, weights->total);
		cells__percent(&table, gem->total, weights->total);
		table__cell(&table, gem->name);
	}
	fprintf(out, "\nTop gems%s\n", measure);
	table__finish(&table, out);
}

void origins__write_entry_points(const struct profile *profile, const struct origins *origins,
				 const struct stack_weights *weights, const char *measure,
				 FILE *out)
{
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, weights);
	struct table table = { .indent = 2 };

	if (!entries.count)
		return;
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

static json_t *entry_point_of(const struct profile *profile, struct frame frame, uint64_t samples)
{
	json_t *object = json_object();

	values__put_line(object, profile, frame.label, frame.path, frame.first_line);
	PUT(object, "samples", values__count(samples));
	return object;
}

/* An endpoint is one, at its action. Both lists have the most samples first. */
static json_t *entry_points_of(const struct profile *profile, const struct origins *origins,
			       const struct process_list *processes)
{
	__cleanup(endpoint_times__free) struct endpoint_times endpoints =
		endpoints__times(profile, origins, processes);
	__cleanup(stack_weights__free) struct stack_weights rest =
		stack_weights__in_endpoint(MEASURE_CPU, profile, processes, NO_NAME);
	__cleanup(tally__free) struct tally entries = origins__entry_points(origins, &rest);
	json_t *points = json_array();

	for (size_t i = 0, j = 0;;) {
		uint64_t in_endpoint = i < endpoints.count ? endpoints.items[i].samples : 0;
		uint64_t in_entry = j < entries.count ? entries.rows[j].count : 0;
		struct frame frame = { 0 };

		if (!in_endpoint && !in_entry)
			return points;
		if (in_endpoint >= in_entry) {
			frame = profile->frames[endpoints.items[i].action];
			frame.label = endpoints.items[i++].name;
		} else if (entries.rows[j++].key[0] != NO_ENTRY_POINT) {
			frame = profile->frames[entries.rows[j - 1].key[0]];
		}
		json_array_append_new(
			points, entry_point_of(profile, frame,
					       in_endpoint >= in_entry ? in_endpoint : in_entry));
	}
}

void origins__add_json(json_t *object, const struct profile *profile, const struct origins *origins,
		       const struct process_list *processes)
{
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(MEASURE_CPU, profile, processes);
	__cleanup(origin_times__free) struct origin_times times = origins__times(origins, &samples);
	json_t *gems = json_array();

	for (const struct origin_time *time = times.items; time < times.items + times.count; time++)
		json_array_append_new(
			gems, json_pack("{sosososb}", "name", values__text(time->name), "self",
					values__count(time->self), "total",
					values__count(time->total), "passes_on", time->passes_on));
	PUT(object, "gems", gems);
	PUT(object, "entry_points", entry_points_of(profile, origins, processes));
}
