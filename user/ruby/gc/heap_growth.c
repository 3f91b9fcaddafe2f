#include "ruby/gc/heap_growth.h"

#include <stdlib.h>
#include <string.h>

#include "util/interner.h"

#define LEAST_GROWTH 100
/* Without major GCs, some garbage grows old too, and it takes more to tell a leak from that. */
#define LEAST_OLD_GROWTH 1000
#define FEWEST_READINGS 4
#define FEWEST_MAJOR_GCS 3
/* A leak still grows in the later half of the time, by this part of it all. A warm-up does not. */
#define LATE_SHARE 0.25
#define RISING_SHARE 0.66 /* of the steps */
/* An object is old once it has survived so many. */
#define GCS_TO_GROW_OLD 3

void heap_history__add(struct heap_history *history, struct heap_reading reading)
{
	history->reason = reading.classes.reason;
	if (reading.classes.reason || reading.classes.met_major_gc)
		heap_classes__free(&reading.classes);
	else
		ARRAY_PUSH(history->readings, history->count, history->capacity, reading);
}

void heap_history__free(struct heap_history *history)
{
	for (size_t i = 0; i < history->count; i++)
		heap_classes__free(&history->readings[i].classes);
	free(history->readings);
}

struct reading_series {
	const struct heap_reading **items;
	size_t count;
};

static size_t take_after_major_gcs(const struct heap_history *history,
				   const struct heap_reading **series)
{
	size_t count = 0;

	for (size_t i = 1; i < history->count; i++)
		if (history->readings[i].classes.major_gc_count !=
		    history->readings[i - 1].classes.major_gc_count)
			series[count++] = &history->readings[i];
	return count;
}

/* The longest run of readings with no major GC among them. */
static size_t take_longest_run(const struct heap_history *history,
			       const struct heap_reading **series)
{
	const struct heap_reading *readings = history->readings;
	size_t count = 0;

	for (size_t first = 0, last = 0; last < history->count; last++) {
		if (readings[last].classes.major_gc_count != readings[first].classes.major_gc_count)
			first = last;
		if (last - first + 1 < count)
			continue;
		for (count = 0; first + count <= last; count++)
			series[count] = &readings[first + count];
	}
	return count;
}

/* The last reading in the first half of the time. */
static size_t middle_of(struct reading_series series)
{
	uint64_t middle_ns = (series.items[0]->at_ns + series.items[series.count - 1]->at_ns) / 2;
	size_t middle = 0;

	while (middle + 2 < series.count && series.items[middle + 1]->at_ns <= middle_ns)
		middle++;
	return middle;
}

static struct class_growth growth_of(const char *name, const uint64_t *counts,
				     struct reading_series series, int64_t least)
{
	size_t count = series.count;
	struct class_growth growth = { name, .change = (int64_t)(counts[count - 1] - counts[0]) };
	int64_t late = (int64_t)(counts[count - 1] - counts[middle_of(series)]);
	size_t rises = 0;

	for (size_t i = 1; i < count; i++)
		rises += counts[i] > counts[i - 1];
	growth.is_steady = growth.change >= least &&
			   (double)late >= LATE_SHARE * (double)growth.change &&
			   (double)rises >= RISING_SHARE * (double)(count - 1);
	return growth;
}

static int steadiest_first(const void *left, const void *right)
{
	const struct class_growth *a = left, *b = right;

	return COMPARE(b->is_steady, a->is_steady) ?: COMPARE(b->change, a->change) ?: strcmp(a->name, b->name);
}

/* A class that the last reading lacks has not grown. */
static void compare(struct heap_growth *growth, struct reading_series series)
{
	const struct heap_classes *last = &series.items[series.count - 1]->classes;
	__cleanup(cleanup_free) uint64_t *counts =
		xcalloc(last->count * series.count, sizeof(*counts));
	__cleanup(interner__free) struct interner names = { 0 };

	for (size_t i = 0; i < last->count; i++)
		interner__add_string(&names, last->items[i].name);
	for (size_t at = 0; at < series.count; at++) {
		const struct heap_classes *classes = &series.items[at]->classes;

		for (size_t i = 0; i < classes->count; i++) {
			size_t class = interner__add_string(&names, classes->items[i].name);

			if (class < last->count)
				counts[class * series.count + at] = classes->items[i].old;
		}
	}
	for (size_t i = 0; i < last->count; i++)
		ARRAY_PUSH(
			growth->items, growth->count, growth->capacity,
			growth_of(last->items[i].name, counts + i * series.count, series,
				  growth->is_between_major_gcs ? LEAST_GROWTH : LEAST_OLD_GROWTH));
	SORT(growth->items, growth->count, steadiest_first);
}

struct heap_growth heap_growth__of(const struct heap_history *history)
{
	__cleanup(cleanup_free) const struct heap_reading **items =
		xcalloc(history->count, sizeof(void *));
	size_t count = take_after_major_gcs(history, items);
	struct heap_growth growth = { .is_between_major_gcs =
					      count >= FEWEST_MAJOR_GCS &&
					      2 * (items[count - 1]->at_ns - items[0]->at_ns) >=
						      history->readings[history->count - 1].at_ns -
							      history->readings[0].at_ns };

	if (!growth.is_between_major_gcs)
		count = take_longest_run(history, items);
	if (!growth.is_between_major_gcs && count < FEWEST_READINGS)
		return (struct heap_growth){
			.reason = "its heap was read too few times. Watch for longer"
		};
	if (!growth.is_between_major_gcs &&
	    items[count - 1]->classes.gc_count - items[0]->classes.gc_count <= GCS_TO_GROW_OLD)
		return (struct heap_growth){
			.reason = "too few GCs ran to tell which objects stay. Watch "
				  "for longer, or under load"
		};
	growth.span_ns = items[count - 1]->at_ns - items[0]->at_ns;
	compare(&growth, (struct reading_series){ items, count });
	return growth;
}
