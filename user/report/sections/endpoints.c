#include "report/sections/endpoints.h"

#include <math.h>

#include "analysis/app/own_lines.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/sections/allocations.h"
#include "report/sections/waits.h"
#include "report/values.h"

#define TOP_ENDPOINTS 10
#define TOP_LINES 8
/* With fewer samples, a share of them says little. */
#define LEAST_SAMPLES_FOR_GC 30

static const char *const kinds[] = { ENDPOINT_KINDS(AS_KEY) };

static bool has_value(struct figure figure)
{
	return figure.kind == FIGURE_MEASURED ||
	       (figure.kind == FIGURE_ESTIMATE && figure__is_narrow(figure));
}

bool endpoints__have_exits(const struct endpoint_times *times)
{
	for (size_t i = 0; i < times->count; i++)
		if (has_value(times->items[i].exits))
			return true;
	return false;
}

char *endpoints__exits_in_words(struct figure exits)
{
	if (has_value(exits))
		return xasprintf(
			"%s%s", exits.kind == FIGURE_ESTIMATE ? "~" : "",
			words__number((uint64_t)fmin(round(exits.value), LARGEST_FIGURE)).text);
	return xstrdup(figure__has_wide_interval(exits) ? figure__interval_words(exits).text
							: "n/a");
}

static void add_row(struct table *table, const struct profile *profile,
		    const struct endpoint_times *times, size_t index, bool has_exits)
{
	const struct endpoint_time *time = &times->items[index];

	cells__percent(table, time->samples, times->samples);
	table__take_cell(table,
			 time->cpu_s < 0 ? xstrdup("n/a") : xasprintf("%.2f s", time->cpu_s));
	table__cell(table, times->gc_reason || time->samples < LEAST_SAMPLES_FOR_GC
				   ? "n/a"
				   : words__percent(time->gc_samples, time->samples, 0).text);
	if (profile->wall)
		table__take_cell(table, xasprintf("%.2f s", (double)time->waiting_ns / NS_PER_S));
	if (profile->allocations)
		table__take_cell(table,
				 xasprintf("~%s", words__number(time->allocated.objects).text));
	if (has_exits)
		table__take_cell(table, endpoints__exits_in_words(time->exits));
	table__take_cell(table, endpoint_times__title(times, profile, index));
}

bool endpoints__write(const struct profile *profile, const struct process_list *processes,
		      enum measure_id source, FILE *out)
{
	__cleanup(endpoint_times__free) struct endpoint_times times =
		endpoints__times(profile, NULL, processes);
	struct table table = { .indent = 2 };
	bool has_exits = endpoints__have_exits(&times);

	if (!times.count)
		return false;
	endpoint_times__rank(&times, profile, source);
	table__columns(&table, WORDS("OF CPU", "CPU", "GC"), COLUMN_NUMBER);
	if (profile->wall)
		table__column(&table, "WAITING", COLUMN_NUMBER);
	if (profile->allocations)
		table__column(&table, "OBJECTS", COLUMN_NUMBER);
	if (has_exits)
		table__column(&table, "SIDE EXITS", COLUMN_NUMBER);
	table__column(&table, "ENDPOINT", COLUMN_TEXT);
	for (size_t i = 0; i < times.count && i < TOP_ENDPOINTS; i++)
		add_row(&table, profile, &times, i, has_exits);
	fprintf(out, "\nTop endpoints%s\n", measures[source].by);
	table__finish(&table, out);
	cells__more(out, times.count, TOP_ENDPOINTS, "more endpoint", "more endpoints");
	return true;
}

static void add_line(struct table *table, const struct profile *profile,
		     const struct origins *origins, const struct own_lines *own,
		     const struct tally_row *row)
{
	__cleanup(tally__free) struct tally spenders = own_lines__spenders(own, row->key[0]);
	const struct origin_time *most =
		origins__spender(origins, (uint32_t)spenders.rows[0].key[1]);
	const struct frame *frame = &profile->frames[row->key[0]];

	table__cell(table, most->kind == ORIGIN_APPLICATION ? "(itself)" : most->name);
	cells__label(table, profile__name(profile, frame->label));
	table__take_cell(table, names__location(profile__name(profile, frame->path), frame->line));
}

void endpoints__write_own_lines(const struct profile *profile, const struct origins *origins,
				const struct process_list *processes, enum measure_id source,
				FILE *out)
{
	__cleanup(stack_weights__free) struct stack_weights weights =
		stack_weights__of(source, profile, processes);
	__cleanup(own_lines__free) struct own_lines own = own_lines__of(profile, origins, &weights);
	struct table table = { .indent = 2 };

	if (!own.calls_gems || !weights.ranks)
		return;
	table__column(&table, "SHARE", COLUMN_NUMBER);
	table__column(&table, "MOSTLY IN", COLUMN_TEXT);
	table__column(&table, "METHOD", COLUMN_TEXT);
	table__column(&table, "LINE", COLUMN_PATH);
	for (size_t i = 0; i < tally__top(&own.lines, TOP_LINES); i++) {
		cells__percent(&table, own.lines.rows[i].count, weights.total);
		add_line(&table, profile, origins, &own, &own.lines.rows[i]);
	}
	fprintf(out, "\nTop lines of your code%s, with the gems that they call\n",
		measures[source].by);
	table__finish(&table, out);
}

static json_t *endpoint_json(const struct profile *profile, const struct endpoint_times *times,
			     const struct endpoint_time *time,
			     const struct allocation_totals *allocations)
{
	json_t *object = json_pack("{soss}", "name", values__name(profile, time->name), "kind",
				   kinds[time->kind]);

	PUT(object, "samples", values__count(time->samples));
	if (time->cpu_s < 0)
		values__put_unknown(object, "cpu_s", "the recording's rate is not known");
	else
		PUT(object, "cpu_s", values__real(time->cpu_s, 3));
	if (profile->wall)
		PUT(object, "waiting_s", values__seconds(time->waiting_ns));
	else
		values__put_unknown(object, "waiting_s", "the recording was made without --wall");
	waits__put_kinds(object, profile, time->waits_ns);
	if (times->gc_reason || !time->samples)
		values__put_unknown(object, "gc_percent", times->gc_reason ?: "it has no samples");
	else
		PUT(object, "gc_percent",
		    values__real(100.0L * time->gc_samples / time->samples, 2));
	if (has_value(time->exits))
		PUT(object, "exits",
		    values__count((uint64_t)fmin(round(time->exits.value), LARGEST_FIGURE)));
	else
		values__put_unknown(object, "exits",
				    time->exits.reason ?: "too few were seen for an estimate");
	PUT(object, "exits_interval", values__interval(time->exits, 0));
	allocations__put_part(object, allocations, time->allocated);
	return object;
}

static json_t *lines_json(const struct profile *profile, const struct origins *origins,
			  const struct stack_weights *samples)
{
	__cleanup(own_lines__free) struct own_lines own = own_lines__of(profile, origins, samples);
	json_t *array = json_array();

	FOR_EACH_ROW(row, &own.lines) {
		__cleanup(tally__free) struct tally spenders =
			own_lines__spenders(&own, row->key[0]);
		const struct frame *frame = &profile->frames[row->key[0]];
		json_t *line = json_object(), *gems = json_object();

		FOR_EACH_ROW(spender, &spenders)
			PUT(gems, origins__spender(origins, (uint32_t)spender->key[1])->name,
			    values__count(spender->count));
		values__put_line(line, profile, frame->label, frame->path, frame->line);
		PUT(line, "samples", values__count(row->count));
		PUT(line, "gems", gems);
		json_array_append_new(array, line);
	}
	return array;
}

static json_t *methods_json(const struct profile *profile, const struct stack_weights *samples)
{
	__cleanup(cleanup_free) struct method_time *times = methods__times(profile, samples, NULL);
	__cleanup(tally__free) struct tally by_self = { 0 };
	json_t *array = json_array();

	for (size_t i = 0; i < profile->frame_count; i++)
		if (times[i].total)
			TALLY_ADD(&by_self, times[i].self, ~times[i].total, i);
	tally__rank(&by_self);
	FOR_EACH_ROW(row, &by_self) {
		const struct frame *frame = &profile->frames[row->key[1]];
		__cleanup(cleanup_free) char *name = names__method(profile, frame);
		bool is_ruby = frame->kind == FRAME_RUBY;

		json_array_append_new(array,
				      json_pack("{sososososo}", "method", values__text(name),
						"path", values__name(profile, frame->path), "line",
						values__integer_if(is_ruby, frame->first_line),
						"self", values__count(row->count), "total",
						values__count(~row->key[0])));
	}
	return array;
}

void endpoints__add_json(json_t *object, const struct profile *profile,
			 const struct origins *origins, const struct process_list *processes)
{
	__cleanup(endpoint_times__free) struct endpoint_times times =
		endpoints__times(profile, NULL, processes);
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(MEASURE_CPU, profile, processes);
	struct allocation_totals allocations = allocations__totals(profile, processes);

	if (times.reason)
		values__put_unknown(object, "endpoints", times.reason);
	else
		PUT(object, "endpoints", json_array());
	for (size_t i = 0; i < times.count; i++)
		json_array_append_new(
			json_object_get(object, "endpoints"),
			endpoint_json(profile, &times, &times.items[i], &allocations));
	PUT(object, "app_lines", lines_json(profile, origins, &samples));
	stack_weights__show(&samples, profile);
	PUT(object, "methods", methods_json(profile, &samples));
}
