#include "report/html/html_allocations.h"

#include "analysis/allocations.h"
#include "report/html/html_rows.h"
#include "report/values.h"

json_t *html_allocations__of(const struct profile *profile, const struct process_list *processes)
{
	struct allocation_totals totals = allocations__totals(profile, processes);
	__cleanup(allocation_sites__free) struct allocation_sites sites =
		allocations__sites(profile, processes, NULL, NULL);
	size_t count = totals.ranks ? sites.count : 0;
	json_t *rows = json_array();

	for (size_t i = 0; i < count && i < HTML_ROWS; i++) {
		const struct allocation_site *site = &sites.items[i];
		struct figure figure = allocations__figure(&totals, site->sum, MARGIN_95);
		json_t *row = html_rows__line(profile, site->frame);

		PUT(row, "class", values__name(profile, site->class));
		PUT(row, "count", values__count(site->sum.objects));
		PUT(row, "interval", json_string(figure__interval_words(figure).text));
		PUT(row, "bytes", values__count(site->sum.bytes));
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, count);
}
