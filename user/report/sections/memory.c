#include "report/sections/memory.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/memory_use.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_PROCESSES 8
/* In a page: of one process, and of all. */
#define MOST_POINTS 240
#define MOST_POINTS_IN_ALL 20000

static void add_change(struct table *table, const struct process *process, enum gc_stat stat)
{
	int64_t change = memory_use__change(process, stat);

	table__cell(table, change < 0 ? "n/a" : words__number(change).text);
}

static void add_row(struct table *table, const struct process *process)
{
	const struct event_memory *last = &process->memory->last;
	int64_t grown = memory_use__resident_change(process);
	bool has_change = memory_use__has_change(process);

	table__cell(table, words__format("%" PRIu64, process->pid).text);
	table__cell(table, words__bytes((double)last->resident_bytes).text);
	table__cell(table, has_change ? words__format("%c%s", grown < 0 ? '-' : '+',
						      words__bytes(fabs((double)grown)).text)
						.text
				      : "n/a");
	table__cell(table, last->known ? words__bytes((double)last->heap_bytes).text : "n/a");
	table__cell(table, last->known ? words__number(last->heap_live_slots).text : "n/a");
	if (!last->known || !has_change) {
		for (int i = 0; i < 3; i++)
			table__cell(table, "n/a");
		return;
	}
	table__cell(table,
		    words__number((uint64_t)llround(fmin(memory_use__allocation_rate(process),
							 LARGEST_FIGURE)))
			    .text);
	add_change(table, process, GC_STAT_count);
	add_change(table, process, GC_STAT_major_gc_count);
}

void memory__write(const struct process_list *processes, FILE *out)
{
	__cleanup(tally__free) struct tally largest = { 0 };
	struct table table = { .indent = 2 };
	bool any_ended = false;

	for (size_t i = 0; i < processes->count; i++)
		if (processes->items[i]->memory)
			TALLY_ADD(&largest, processes->items[i]->memory->last.resident_bytes, i);
	tally__rank(&largest);
	if (!largest.count)
		return;
	table__columns(&table,
		       WORDS("PID", "RESIDENT", "CHANGE", "RUBY HEAP", "LIVE OBJECTS",
			     "ALLOCATED/S", "GCS", "MAJOR"),
		       COLUMN_NUMBER);
	for (size_t i = 0; i < tally__top(&largest, TOP_PROCESSES); i++) {
		const struct process *process = processes->items[largest.rows[i].key[0]];

		add_row(&table, process);
		any_ended |= process->ended;
	}
	fputs("\nMemory\n", out);
	table__finish(&table, out);
	cells__more(out, largest.count, TOP_PROCESSES, "more process", "more processes");
	if (any_ended)
		text__wrapped(out, 2,
			      "A process that ended has the figures of its last reading, before "
			      "its end.");
}

void memory__put(json_t *object, const struct process *process)
{
	const char *no_gc = memory_use__why_no_gc(process);
	const struct event_memory *last;
	json_t *values, *changes;
	bool has_change;

	if (!process->memory) {
		values__put_unknown(object, "memory", memory_use__why_unknown(process));
		PUT(object, "gc", json_null());
		PUT(object, "gc_change", json_null());
		return;
	}
	last = &process->memory->last;
	has_change = memory_use__has_change(process);
	PUT(object, "memory",
	    json_pack("{sosososososo}", "resident_bytes", values__count(last->resident_bytes),
		      "resident_change_bytes",
		      values__integer_if(has_change, memory_use__resident_change(process)),
		      "heap_bytes", values__integer_if(!no_gc, (int64_t)last->heap_bytes),
		      "allocated_objects_per_s",
		      values__real(!no_gc && has_change ? memory_use__allocation_rate(process) : -1,
				   1),
		      "from_s", values__seconds(memory_use__from_ns(process)), "read_s",
		      values__seconds(last->at_ns)));
	if (no_gc) {
		values__put_unknown(object, "gc", no_gc);
		PUT(object, "gc_change", json_null());
		return;
	}
	PUT(object, "gc", values = json_object());
	PUT(object, "gc_change", changes = has_change ? json_object() : json_null());
	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++) {
		if (!(last->known >> stat & 1))
			continue;
		PUT(values, gc_stat_keys[stat], values__count(*GC_STAT_IN(last, stat)));
		if (has_change)
			PUT(changes, gc_stat_keys[stat],
			    json_integer(memory_use__change(process, stat)));
	}
}

static json_t *points_of(const struct memory_readings *readings, size_t most)
{
	size_t count = readings->count < most ? readings->count : most;
	json_t *points = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct memory_point *point =
			&readings->points[i ? i * (readings->count - 1) / (count - 1) : 0];

		json_array_append_new(points, json_pack("[oooo]", values__seconds(point->at_ns),
							values__count(point->resident_bytes),
							values__count(point->heap_bytes),
							values__count(point->live_objects)));
	}
	return points;
}

json_t *memory__of_page(const struct profile *profile)
{
	size_t most = 2 + MOST_POINTS_IN_ALL / profile->process_count;
	json_t *rows = json_array();

	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];
		json_t *row;

		if (!process->memory)
			continue;
		row = json_pack(
			"{sIsoso}", "id", (json_int_t)i, "until",
			values__seconds(process__until_ns(profile, process)), "points",
			points_of(process->memory, most < MOST_POINTS ? most : MOST_POINTS));
		memory__put(row, process);
		json_array_append_new(rows, row);
	}
	return rows;
}
