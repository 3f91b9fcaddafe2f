#include "report/sections/invalidations.h"

#include "analysis/jit/invalidations.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_CAUSES 10
#define SHOWN_FRAMES 4
#define JSON_CAUSES 100
#define JSON_FRAMES 64

const char *const invalidation_kind_names[] = { INVALIDATION_KINDS(AS_KEY) };

static void write_kinds(const struct invalidation_count *count, FILE *out)
{
	struct table table = { .indent = 2 };

	table__column(&table, NULL, COLUMN_NUMBER);
	table__column(&table, NULL, COLUMN_TEXT);
	table__column(&table, NULL, COLUMN_TEXT);
	for (size_t kind = 0; kind < INVALIDATION_KIND_COUNT; kind++) {
		bool is_bound =
			kind == INVALIDATION_TRACEPOINT && count->unwatched && !count->reason;
		__cleanup(cleanup_free) char *number =
			xasprintf("%s%s", is_bound ? "at least " : "",
				  words__number(count->by_kind[kind]).text);

		if (!count->by_kind[kind])
			continue;
		table__cell(&table, number);
		table__cell(&table, invalidation_kind_names[kind]);
		table__cell(&table, invalidation_meanings[kind]);
	}
	table__finish(&table, out);
}

void invalidations__write(const struct profile *profile, const struct process_list *processes,
			  FILE *out)
{
	struct invalidation_count count = invalidations__count(profile, processes);
	__cleanup(tally__free) struct tally causes = invalidations__causes(processes);
	struct words total = words__count(count.total, "invalidation", "invalidations");

	fputs("\nInvalidations\n", out);
	if (!count.counted)
		text__wrapped(out, 2, "n/a: %s", count.reason);
	else if (count.reason)
		text__wrapped(out, 2, "At least %s: %s.", total.text, count.reason);
	else
		text__line(out, "  %s, counted exactly.", total.text);
	if (causes.count)
		write_kinds(&count, out);
	for (size_t i = 0; i < tally__top(&causes, TOP_CAUSES); i++) {
		const struct tally_row *cause = &causes.rows[i];

		text__line(out, "  %2zu. %s of kind %s", i + 1, words__number(cause->count).text,
			   invalidation_kind_names[cause->key[CAUSE_KIND]]);
		cells__backtrace(out, profile, (uint32_t)cause->key[CAUSE_STACK], SHOWN_FRAMES,
				 "in");
	}
	cells__more(out, causes.count, TOP_CAUSES, "more cause", "more causes");
}

static json_t *cause_of(const struct profile *profile, const struct tally_row *row)
{
	uint32_t stack = (uint32_t)row->key[CAUSE_STACK];
	json_t *cause = json_object();

	PUT(cause, "kind", json_string(invalidation_kind_names[row->key[CAUSE_KIND]]));
	PUT(cause, "count", values__count(row->count));
	PUT(cause, "stack", values__backtrace(profile, &stack, JSON_FRAMES));
	PUT(cause, "frames_left_out", values__count(profile->stacks[stack].depth));
	return cause;
}

static void add_causes(json_t *object, const struct profile *profile,
		       const struct process_list *one)
{
	__cleanup(tally__free) struct tally causes = invalidations__causes(one);
	size_t shown = tally__top(&causes, JSON_CAUSES);
	json_t *array = json_array();

	for (size_t i = 0; i < shown; i++)
		json_array_append_new(array, cause_of(profile, &causes.rows[i]));
	PUT(object, "causes", array);
	PUT(object, "causes_left_out", values__count(causes.count - shown));
}

void invalidations__add_json(json_t *object, const struct profile *profile,
			     const struct process *process)
{
	struct invalidation_count count = invalidations__count(profile, ALONE(process));
	json_t *value = count.counted ? json_object() : json_null();

	PUT(object, "invalidations", value);
	if (!count.counted) {
		PUT(object, "invalidations_reason", json_string(count.reason));
		return;
	}
	PUT(value, "exact", json_boolean(!count.reason));
	PUT(value, "total", count.reason ? json_null() : values__count(count.total));
	if (count.reason) {
		PUT(value, "at_least", values__count(count.total));
		PUT(value, "reason", json_string(count.reason));
	}
	PUT(value, "tracepoint_exact", json_boolean(!count.reason && !count.unwatched));
	PUT(value, "kinds",
	    values__counts(count.by_kind, invalidation_kind_names, INVALIDATION_KIND_COUNT));
	add_causes(value, profile, ALONE(process));
}
