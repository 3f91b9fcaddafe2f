#include "live/growth_listing.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/allocations.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_CLASSES 5
#define TOP_LINES 3
#define MOST_LINES 10 /* in JSON */
#define MAY_BE_GARBAGE                                                                            \
	"long requests leave garbage among the old objects, and too few major GCs ran to tell a " \
	"leak from that. Watch for longer"

struct growth_listing {
	const struct profile *profile;
	struct heap_growth growth;
	struct allocation_sites sites; /* by the application's own line */
};

static uint32_t own_frame(const void *origins, uint32_t stack)
{
	return origins__own_frame(origins, stack);
}

static struct growth_listing listing_of(const struct heap_watch *watch, pid_t pid)
{
	struct growth_listing listing = {
		watch->profile, .growth = heap_growth__of(heap_watch__history(watch, pid))
	};
	const struct process *process = heap_watch__process(watch, pid);

	if (process)
		listing.sites = allocations__sites(watch->profile, ALONE(process), own_frame,
						   watch->origins);
	return listing;
}

static void growth_listing__free(struct growth_listing *listing)
{
	free(listing->growth.items);
	allocation_sites__free(&listing->sites);
}

/* The next site of this class from `*at` on, or NULL. */
static const struct allocation_site *next_site(const struct growth_listing *listing,
					       const char *class, size_t *at)
{
	while (*at < listing->sites.count) {
		const struct allocation_site *site = &listing->sites.items[(*at)++];

		if (strcmp(profile__name(listing->profile, site->class), class) == 0)
			return site;
	}
	return NULL;
}

static void write_class(const struct growth_listing *listing, const struct class_growth *class,
			FILE *out)
{
	const struct allocation_site *site;
	size_t at = 0, shown = 0;

	text__line(out, "    %s: %s more", class->name, words__number(class->change).text);
	for (; shown < TOP_LINES && (site = next_site(listing, class->name, &at)); shown++) {
		__cleanup(cleanup_free) char *line =
			names__frame(listing->profile, &listing->profile->frames[site->frame]);

		text__line(out, "      allocated in %s", line);
	}
	if (!shown)
		text__line(out, "      No sample shows where they are allocated.");
}

static void write_without_growth(const struct heap_growth *growth, double seconds, FILE *out)
{
	bool is_known = true;

	for (size_t i = 0; i < growth->count; i++)
		is_known &= !growth->items[i].may_be_garbage;
	if (is_known)
		text__line(out, "  No class kept growing in %.0f s.", seconds);
	else
		text__wrapped(out, 2, "No leak shows in %.0f s, but one could be hidden: %s.",
			      seconds, MAY_BE_GARBAGE);
	if (growth->count && growth->items[0].change > 0)
		text__line(out, "  The most that one gained was %s, of %s.",
			   words__count(growth->items[0].change, "object", "objects").text,
			   growth->items[0].name);
}

void growth_listing__write(const struct heap_watch *watch, pid_t pid, FILE *out)
{
	__cleanup(growth_listing__free) struct growth_listing listing = listing_of(watch, pid);
	const struct heap_growth *growth = &listing.growth;
	double seconds = (double)growth->span_ns / NS_PER_S;
	size_t steady = 0;

	while (steady < growth->count && growth->items[steady].is_steady)
		steady++;
	if (growth->reason) {
		text__wrapped(out, 2, "Its growth is n/a: %s.", growth->reason);
		return;
	}
	if (!steady) {
		write_without_growth(growth, seconds, out);
		return;
	}
	text__line(out, "  These kept growing for %.0f s%s:", seconds,
		   growth->is_between_major_gcs ? ", from one major GC to the next" : "");
	for (size_t i = 0; i < steady && i < TOP_CLASSES; i++)
		write_class(&listing, &growth->items[i], out);
	if (steady > TOP_CLASSES)
		text__line(out, "    and %s (see --json)",
			   words__count(steady - TOP_CLASSES, "more class", "more classes").text);
	text__wrapped(out, 2, "The lines are those that allocate most of a class, kept or not.%s",
		      growth->is_between_major_gcs
			      ? ""
			      : " These are old objects, and no major GC ran in that time, so "
				"the next may yet free some.");
}

static json_t *lines_of(const struct growth_listing *listing, const char *class)
{
	const struct allocation_site *site;
	json_t *lines = json_array();

	for (size_t at = 0;
	     json_array_size(lines) < MOST_LINES && (site = next_site(listing, class, &at));) {
		const struct frame *frame = &listing->profile->frames[site->frame];
		json_t *line = json_object();

		values__put_line(line, listing->profile, frame->label, frame->path, frame->line);
		json_array_append_new(lines, line);
	}
	return lines;
}

void growth_listing__put(json_t *object, const struct heap_watch *watch, pid_t pid)
{
	__cleanup(growth_listing__free) struct growth_listing listing = listing_of(watch, pid);
	const struct heap_growth *growth = &listing.growth;
	json_t *by_name = json_object(), *ordered = json_array(), *row;
	const char *key;
	size_t index;

	json_array_foreach(json_object_get(object, "classes"), index, row) {
		json_object_set(by_name, json_string_value(json_object_get(row, "class")), row);
		PUT(row, "change", json_null());
	}
	for (size_t i = 0; i < growth->count; i++) {
		const struct class_growth *class = &growth->items[i];
		__cleanup(cleanup_free) char *name = text__take_printable(xstrdup(class->name));

		row = json_object_get(by_name, name);
		if (!row)
			continue;
		PUT(row, "change", json_integer(class->change));
		if (class->may_be_garbage)
			values__put_unknown(row, "keeps_growing", MAY_BE_GARBAGE);
		else
			PUT(row, "keeps_growing", json_boolean(class->is_steady));
		if (class->is_steady)
			PUT(row, "lines", lines_of(&listing, class->name));
		json_array_append(ordered, row);
		json_object_del(by_name, name);
	}
	json_object_foreach(by_name, key, row)
		json_array_append(ordered, row);
	json_decref(by_name);
	PUT(object, "classes", ordered);
	if (growth->reason)
		values__put_unknown(object, "watch", growth->reason);
	else
		PUT(object, "watch",
		    json_pack("{sosb}", "span_s", values__seconds(growth->span_ns),
			      "between_major_gcs", growth->is_between_major_gcs));
}
