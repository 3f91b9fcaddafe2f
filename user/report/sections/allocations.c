#include "report/sections/allocations.h"

#include <stdlib.h>

#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_SITES 10

void allocations__write(const struct profile *profile, const struct process_list *processes,
			FILE *out)
{
	struct allocation_totals totals = allocations__totals(profile, processes);
	__cleanup(allocation_sites__free) struct allocation_sites sites =
		allocations__sites(profile, processes, NULL, NULL);
	struct table table = { .indent = 2 };

	if (!profile->allocations)
		return;
	fputs(totals.ranks && sites.count ? "\nTop allocation sites\n" : "\nAllocations\n", out);
	cells__paragraph(out, 2, allocations__sentence(&totals));
	if (!totals.ranks || !sites.count)
		return;
	table__columns(&table, WORDS("SHARE", INTERVAL_HEADING), COLUMN_NUMBER);
	table__columns(&table, WORDS("CLASS", "METHOD"), COLUMN_TEXT);
	table__column(&table, "LINE", COLUMN_PATH);
	for (size_t i = 0; i < sites.count && i < TOP_SITES; i++) {
		const struct allocation_site *site = &sites.items[i];
		const struct frame *frame = &profile->frames[site->frame];

		cells__percent(&table, site->sum.objects, totals.all.objects);
		table__cell(&table, figure__interval_words(
					    allocations__figure(&totals, site->sum, MARGIN_95))
					    .text);
		table__cell(&table, names__class(profile, site->class));
		cells__label(&table, profile__name(profile, frame->label));
		table__take_cell(&table,
				 names__location(profile__name(profile, frame->path), frame->line));
	}
	table__finish(&table, out);
}

static json_t *site_json(const struct profile *profile, const struct allocation_totals *totals,
			 const struct allocation_site *site)
{
	const struct frame *frame = &profile->frames[site->frame];
	json_t *object = json_object();

	values__put_line(object, profile, frame->label, frame->path, frame->line);
	PUT(object, "class", values__name(profile, site->class));
	PUT(object, "count", values__count(site->sum.objects));
	PUT(object, "interval",
	    values__interval(allocations__figure(totals, site->sum, MARGIN_95), 0));
	PUT(object, "bytes", values__count(site->sum.bytes));
	return object;
}

void allocations__put(json_t *object, const struct profile *profile,
		      const struct process_list *processes)
{
	struct allocation_totals totals = allocations__totals(profile, processes);
	__cleanup(allocation_sites__free) struct allocation_sites sites =
		allocations__sites(profile, processes, NULL, NULL);
	json_t *rows;

	if (totals.reason) {
		values__put_unknown(object, "allocations", totals.reason);
		return;
	}
	rows = json_array();
	for (size_t i = 0; i < sites.count; i++)
		json_array_append_new(rows, site_json(profile, &totals, &sites.items[i]));
	PUT(object, "allocations",
	    json_pack("{sosososbso}", "total", values__count(totals.all.objects), "bytes",
		      values__count(totals.all.bytes), "not_sampled",
		      values__count(totals.unsampled), "ranked", totals.ranks, "sites", rows));
}

void allocations__put_part(json_t *object, const struct allocation_totals *totals,
			   struct allocated part)
{
	if (totals->reason) {
		values__put_unknown(object, "allocations", totals->reason);
		return;
	}
	PUT(object, "allocations", values__count(part.objects));
	PUT(object, "allocations_interval",
	    values__interval(allocations__figure(totals, part, MARGIN_95), 0));
	PUT(object, "allocations_bytes", values__count(part.bytes));
}
