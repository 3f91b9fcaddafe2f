#include "ruby/gc/heap_growth.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/interner.h"

/* At the pace that most steps keep. The second is for readings without major GCs. */
#define LEAST_GROWTH 100
#define LEAST_OLD_GROWTH 500
/* One leak holds objects of fewer classes, and one request of more. */
#define CLASSES_OF_GARBAGE 20
/* Of a class's young objects, with each GC. It is about 0.4 if all of them stay. */
#define STAYING_SHARE 0.15
#define FEWEST_READINGS 4
#define FEWEST_MAJOR_GCS 3
/* A leak still grows in the later half of the time, by this part of it all. A warm-up does not. */
#define LATE_SHARE 0.25
#define RISING_SHARE 0.66 /* of the steps that have a GC */
/* A reading comes a while after its major GC. Growth must be so many times what that can add. */
#define BEYOND_SWINGS 2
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

/* Some of a history's readings, by their numbers. */
struct reading_series {
	const struct heap_reading *readings;
	size_t *items, count;
};

/* A class has one for each reading of the history. */
struct class_counts {
	int64_t old, young;
};

static bool follows_major_gc(const struct heap_reading *readings, size_t at)
{
	return readings[at].classes.major_gc_count != readings[at - 1].classes.major_gc_count;
}

static void take_after_major_gcs(const struct heap_history *history, struct reading_series *series)
{
	for (size_t i = 1; i < history->count; i++)
		if (follows_major_gc(history->readings, i))
			series->items[series->count++] = i;
}

/* The longest run of readings with no major GC among them. */
static void take_longest_run(const struct heap_history *history, struct reading_series *series)
{
	series->count = 0;
	for (size_t first = 0, last = 0; last < history->count; last++) {
		if (last && follows_major_gc(history->readings, last))
			first = last;
		if (last - first + 1 < series->count)
			continue;
		for (series->count = 0; first + series->count <= last; series->count++)
			series->items[series->count] = first + series->count;
	}
}

static uint64_t ns_until(struct reading_series series, size_t at)
{
	return series.readings[series.items[at]].at_ns - series.readings[series.items[0]].at_ns;
}

static uint64_t gcs_between(struct reading_series series, size_t from, size_t to)
{
	return series.readings[series.items[to]].classes.gc_count -
	       series.readings[series.items[from]].classes.gc_count;
}

static int64_t gain_between(const struct class_counts *counts, struct reading_series series,
			    size_t from, size_t to)
{
	return counts[series.items[to]].old - counts[series.items[from]].old;
}

/* The last reading in the first half of the time. */
static size_t middle_of(struct reading_series series)
{
	size_t middle = 0;

	while (middle + 2 < series.count &&
	       2 * ns_until(series, middle + 1) <= ns_until(series, series.count - 1))
		middle++;
	return middle;
}

static int fastest_first(const void *left, const void *right)
{
	return COMPARE(*(const double *)right, *(const double *)left);
}

/* The old objects for each GC that most steps gain, at least. Bursts do not move it. */
static double pace_of(const struct class_counts *counts, struct reading_series series)
{
	__cleanup(cleanup_free) double *paces = xcalloc(series.count, sizeof(*paces));
	size_t count = 0;

	for (size_t i = 1; i < series.count; i++)
		if (gcs_between(series, i - 1, i))
			paces[count++] = (double)gain_between(counts, series, i - 1, i) /
					 (double)gcs_between(series, i - 1, i);
	SORT(paces, count, fastest_first);
	return paces[(size_t)(RISING_SHARE * (double)count)];
}

static struct class_growth growth_of(const char *name, const struct class_counts *counts,
				     struct reading_series series, double pace, int64_t least)
{
	size_t last = series.count - 1;
	struct class_growth growth = { name, .change = gain_between(counts, series, 0, last) };
	int64_t late = gain_between(counts, series, middle_of(series), last);

	growth.is_steady = growth.change >= least &&
			   (double)late >= LATE_SHARE * (double)growth.change &&
			   pace * (double)gcs_between(series, 0, last) >= (double)least;
	return growth;
}

/* How much of a reading after a major GC may be garbage that has grown old since. */
static int64_t swing_of(const struct class_counts *counts, struct reading_series series)
{
	int64_t swing = 0;

	for (size_t i = 1; i < series.count; i++)
		swing = MAX(swing, -gain_between(counts, series, i - 1, i));
	for (size_t at = series.items[0] + 1; at < series.items[series.count - 1]; at++)
		if (!follows_major_gc(series.readings, at))
			swing = MAX(swing, counts[at].old - counts[at - 1].old);
	return swing;
}

static bool mostly_stays(const struct class_counts *counts, struct reading_series series,
			 double pace)
{
	double young = 0;

	for (size_t i = 0; i < series.count; i++)
		young += (double)counts[series.items[i]].young / (double)series.count;
	return pace > STAYING_SHARE * young;
}

/* How many classes gain old objects in most steps, and how many of those keep most of theirs. */
struct rising_classes {
	size_t all, staying;
};

/* Of a class that has grown in readings with no major GC among them. */
static bool may_be_garbage(const struct heap_history *history, const struct class_counts *counts,
			   struct reading_series series, double pace, struct rising_classes rising)
{
	size_t last = series.items[series.count - 1];

	/* The major GC that ended them has freed most of the gain. */
	if (last + 1 < history->count && 2 * (counts[last].old - counts[last + 1].old) >
						 gain_between(counts, series, 0, series.count - 1))
		return true;
	return (mostly_stays(counts, series, pace) ? rising.staying : rising.all) >=
	       CLASSES_OF_GARBAGE;
}

static int steadiest_first(const void *left, const void *right)
{
	const struct class_growth *a = left, *b = right;

	return COMPARE(b->is_steady, a->is_steady) ?: COMPARE(b->change, a->change) ?: strcmp(a->name, b->name);
}

/* Those of each class in `last`, one after another. The caller frees them. */
static struct class_counts *counts_of(const struct heap_history *history,
				      const struct heap_classes *last)
{
	struct class_counts *counts = xcalloc(last->count * history->count, sizeof(*counts));
	__cleanup(interner__free) struct interner names = { 0 };

	for (size_t i = 0; i < last->count; i++)
		interner__add_string(&names, last->items[i].name);
	for (size_t at = 0; at < history->count; at++) {
		const struct heap_classes *classes = &history->readings[at].classes;

		for (size_t i = 0; i < classes->count; i++) {
			const struct heap_class *item = &classes->items[i];
			size_t class = interner__add_string(&names, item->name);

			if (class < last->count)
				counts[class * history->count + at] =
					(struct class_counts){ (int64_t)item->old,
							       (int64_t)(item->count - item->old) };
		}
	}
	return counts;
}

/* A class that the last reading lacks has not grown. */
static void compare(struct heap_growth *growth, const struct heap_history *history,
		    struct reading_series series)
{
	const struct heap_classes *last = &series.readings[series.items[series.count - 1]].classes;
	__cleanup(cleanup_free) struct class_counts *all = counts_of(history, last);
	__cleanup(cleanup_free) double *paces = xcalloc(last->count, sizeof(*paces));
	struct rising_classes rising = { 0 };

	for (size_t i = 0; i < last->count; i++) {
		paces[i] = pace_of(all + i * history->count, series);
		rising.all += paces[i] > 0;
		rising.staying += mostly_stays(all + i * history->count, series, paces[i]);
	}
	for (size_t i = 0; i < last->count; i++) {
		const struct class_counts *counts = all + i * history->count;
		struct class_growth class =
			growth_of(last->items[i].name, counts, series, paces[i],
				  growth->is_between_major_gcs ? LEAST_GROWTH : LEAST_OLD_GROWTH);

		if (class.is_steady)
			class.may_be_garbage =
				growth->is_between_major_gcs
					? class.change < BEYOND_SWINGS * swing_of(counts, series)
					: may_be_garbage(history, counts, series, paces[i], rising);
		class.is_steady &= !class.may_be_garbage;
		ARRAY_PUSH(growth->items, growth->count, growth->capacity, class);
	}
	SORT(growth->items, growth->count, steadiest_first);
}

struct heap_growth heap_growth__of(const struct heap_history *history)
{
	__cleanup(cleanup_free) size_t *items = xcalloc(history->count, sizeof(*items));
	struct reading_series series = { history->readings, items, 0 };
	struct heap_growth growth = { 0 };

	take_after_major_gcs(history, &series);
	growth.is_between_major_gcs =
		series.count >= FEWEST_MAJOR_GCS &&
		2 * ns_until(series, series.count - 1) >=
			history->readings[history->count - 1].at_ns - history->readings[0].at_ns;
	if (!growth.is_between_major_gcs)
		take_longest_run(history, &series);
	if (!growth.is_between_major_gcs && series.count < FEWEST_READINGS)
		return (struct heap_growth){
			.reason = "its heap was read too few times. Watch for longer"
		};
	if (!growth.is_between_major_gcs &&
	    gcs_between(series, 0, series.count - 1) <= GCS_TO_GROW_OLD)
		return (struct heap_growth){
			.reason = "too few GCs ran to tell which objects stay. Watch "
				  "for longer, or under load"
		};
	growth.span_ns = ns_until(series, series.count - 1);
	compare(&growth, history, series);
	return growth;
}
