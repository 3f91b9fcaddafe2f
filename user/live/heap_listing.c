#include "live/heap_listing.h"

#include <stdlib.h>

#include "live/growth_listing.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_CLASSES 20
#define TOP_CLASSES_BESIDE_GROWTH 5

static struct heap_class total_of(const struct heap_classes *classes)
{
	struct heap_class total = { 0 };

	for (size_t i = 0; i < classes->count; i++) {
		total.count += classes->items[i].count;
		total.bytes += classes->items[i].bytes;
	}
	return total;
}

static bool has_changed(const struct heap_classes *classes)
{
	return classes->allocated || classes->freed || classes->gcs || classes->pages_missed;
}

static void write_classes(const struct heap_classes *classes, size_t most, FILE *out)
{
	struct heap_class total = total_of(classes);
	struct table table = { .indent = 2 };

	text__line(out, "  %s in %s of slots", words__count(total.count, "object", "objects").text,
		   words__bytes((double)total.bytes).text);
	table__columns(&table, WORDS("OBJECTS", "SLOTS", "SHARE"), COLUMN_NUMBER);
	table__column(&table, "CLASS", COLUMN_TEXT);
	for (size_t i = 0; i < classes->count && i < most; i++) {
		table__cell(&table, words__number(classes->items[i].count).text);
		table__cell(&table, words__bytes((double)classes->items[i].bytes).text);
		cells__percent(&table, classes->items[i].bytes, total.bytes);
		table__cell(&table, classes->items[i].name);
	}
	table__finish(&table, out);
	if (classes->count > most)
		text__line(out, "  and %s (see --json)",
			   words__count(classes->count - most, "more class", "more classes").text);
	if (classes->has_ractors)
		text__wrapped(out, 2,
			      "It has several Ractors, which can change the heap unseen while it "
			      "is read.");
	if (has_changed(classes))
		text__wrapped(
			out, 2,
			"The heap changed while it was read: %s allocated, %s freed and %s missed. "
			"A count "
			"can be off by that much, above all for classes whose objects die young.",
			words__count(classes->allocated, "object", "objects").text,
			words__number(classes->freed).text,
			words__count(classes->pages_missed, "page", "pages").text);
}

static json_t *json_of(const struct profile *profile, const struct process *process,
		       const struct heap_classes *classes)
{
	json_t *object = values__process(profile, process), *rows;

	if (classes->reason) {
		values__put_unknown(object, "classes", classes->reason);
		return object;
	}
	PUT(object, "exact", json_boolean(!has_changed(classes) && !classes->has_ractors));
	PUT(object, "meanwhile",
	    json_pack("{sosososo}", "allocated", values__count(classes->allocated), "freed",
		      values__count(classes->freed), "gcs", values__count(classes->gcs),
		      "pages_missed", values__count(classes->pages_missed)));
	PUT(object, "classes", rows = json_array());
	for (size_t i = 0; i < classes->count; i++) {
		__cleanup(cleanup_free) char *name =
			text__take_printable(xstrdup(classes->items[i].name));

		json_array_append_new(rows,
				      json_pack("{sssoso}", "class", name, "count",
						values__count(classes->items[i].count), "bytes",
						values__count(classes->items[i].bytes)));
	}
	return object;
}

struct heap_writer {
	const struct profile *profile;
	const struct heap_watch *watch; /* or NULL */
	json_t *all;			/* NULL for text */
	FILE *out;
	size_t written;
};

static void write_heap(struct heap_writer *writer, const struct process *process,
		       const struct heap_classes *classes)
{
	__cleanup(cleanup_free) char *name = names__process(writer->profile, process);
	const struct heap_watch *watch = classes->reason ? NULL : writer->watch;
	FILE *out = writer->out;

	if (writer->all) {
		json_t *object = json_of(writer->profile, process, classes);

		if (watch)
			growth_listing__put(object, watch, (pid_t)process->pid);
		json_array_append_new(writer->all, object);
		return;
	}
	fputs(writer->written++ ? "\n" : "", out);
	text__line(out, "%s", name);
	if (classes->reason) {
		text__wrapped(out, 2, "Its heap is n/a: %s.", classes->reason);
		return;
	}
	if (watch && process->ended)
		text__line(out, "  It has ended, so this is as of its last reading.");
	if (watch)
		growth_listing__write(watch, (pid_t)process->pid, out);
	write_classes(classes, watch ? TOP_CLASSES_BESIDE_GROWTH : TOP_CLASSES, out);
}

static void finish(const struct heap_writer *writer)
{
	if (writer->all)
		values__print(writer->all, writer->out);
	else if (!writer->written)
		fputs("No Ruby process is running.\n", writer->out);
}

void heap_listing__write(const struct profile *profile, bool json, FILE *out, void *context)
{
	struct heap_writer writer = { profile, NULL, json ? json_array() : NULL, .out = out };
	const struct heap_listing *listing = context;

	for (size_t i = 0; i < listing->count; i++)
		write_heap(
			&writer,
			&profile->processes[id_map__get(
				&profile->process_ids, listing->items[i].process, UNKNOWN_PROCESS)],
			&listing->items[i].classes);
	finish(&writer);
}

/* A process that came and went between two readings says nothing of growth. */
void heap_listing__write_watch(const struct profile *profile, bool json, FILE *out, void *context)
{
	struct heap_writer writer = { profile, context, json ? json_array() : NULL, .out = out };

	for (size_t i = 0; i < writer.watch->count; i++) {
		const struct heap_history *history = &writer.watch->heaps[i].history;
		const struct process *process =
			heap_watch__process(writer.watch, writer.watch->heaps[i].pid);
		struct heap_classes none = {
			.reason = history->reason ?: "a major GC ran at each reading"
		};

		if (process && (history->count > 1 || !process->ended))
			write_heap(&writer, process,
				   history->count ? &history->readings[history->count - 1].classes
						  : &none);
	}
	finish(&writer);
}

void heap_listing__free(struct heap_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		heap_classes__free(&listing->items[i].classes);
	free(listing->items);
}
