#include "report/html/html_measures.h"

#include <ctype.h>

#include "report/flamegraph/flamegraph.h"
#include "report/values.h"
#include "report/web/web_page.h"

const char *html_measures__mark(bool is_known, bool is_exact, bool is_estimate)
{
	if (!is_known)
		return NULL;
	if (is_exact)
		return "";
	return is_estimate ? "\u2248\u00a0" : "\u2265\u00a0";
}

json_t *html_measures__shares(void)
{
	static const char *const headings[SHARE_COUNT] = {
		[PLACE_JIT] = "JIT",
		[PLACE_INTERPRETER] = "Interpreter",
		[PLACE_GC] = "GC",
	};
	json_t *shares = json_array();

	for (size_t i = 0; i < SHARE_COUNT; i++) {
		const struct flamegraph_colour *colour = &flamegraph_colours[i];
		char *name = xasprintf("%c%s", toupper(colour->name[0]), colour->name + 1);

		json_array_append_new(shares,
				      json_pack("{sssoss?}", "key", colour->class, "name",
						web_page__string(name), "heading", headings[i]));
	}
	return shares;
}

static json_t *part_of(uint32_t column, uint32_t share, double scale)
{
	return json_pack("{sisisf}", "column", column, "share", share, "scale", scale);
}

static json_t *parts_of(enum measure_id id, const struct measurement *measured, bool is_estimate)
{
	double samples_per_ns = (double)measured->profile->rate_hz / NS_PER_S;
	json_t *parts = json_array();

	for (uint32_t share = 0; share < measured->measure->time_shares; share++)
		json_array_append_new(
			parts, part_of(share, share, share == SHARE_WAITING ? samples_per_ns : 1));
	if (measure__has_type(measured->measure, COUNTED_IDLE))
		json_array_append_new(parts, part_of(html_measures__column(id, false),
						     SHARE_WAITING, samples_per_ns));
	if (!measured->measure->time_shares)
		json_array_append_new(
			parts, part_of(html_measures__column(id, is_estimate), SHARE_EXITS, 1));
	return parts;
}

/* Wall-clock time has no chart: it would only show how many threads there are. */
static json_t *chart_of(enum measure_id id, const struct measurement *measured)
{
	const char *qualifier = measured->doubt ? " seen by the probes" : "";
	__cleanup(cleanup_free) char *rate = xasprintf("%s a second", measured->measure->units);
	__cleanup(cleanup_free) char *one = xasprintf("%s a second", measured->measure->unit);

	if (id == MEASURE_CPU && measured->profile->rate_hz)
		return json_pack("{s[ss]ss}", "axis", "CPU core", "CPU cores", "qualifier",
				 qualifier);
	if (id == MEASURE_CPU ||
	    ((id == MEASURE_SIDE_EXITS || id == MEASURE_ALLOCATIONS) && measured->total > 0))
		return json_pack("{s[ss]ss}", "axis", one, rate, "qualifier", qualifier);
	return json_null();
}

/* An estimate is of whole processes, so a part of their counts is shown as it was seen. */
static json_t *narrowed_of(enum measure_id id, const struct measurement *measured)
{
	const char *units = measured->measure->units;
	char *note = NULL;

	if (measured->doubt)
		note = xasprintf("With these filters, only the %s that the probes saw are shown. "
				 "`rbloupe report` can estimate more, with `--endpoint`, `--from` "
				 "and `--to`.",
				 units);
	else if (measured->sentence && measured->measure->estimate)
		note = xasprintf("These %s were counted exactly.", units);
	return json_pack("{sossso}", "parts", parts_of(id, measured, false), "mark",
			 html_measures__mark(true, !measured->doubt, false), "note",
			 web_page__string(note));
}

static json_t *measure_of(enum measure_id id, const struct profile *profile,
			  const struct process_list *processes)
{
	__cleanup(measurement__free) struct measurement measured =
		measurement__of(id, profile, processes);
	const struct measure *measure = measured.measure;
	bool is_known =
		measure->assess ? !measured.uncounted : measure__is_recorded(measure, profile);
	json_t *object = json_pack("{sssss[ss]}", "name", measure->name, "label", measure->label,
				   "unit", measure->unit, measure->units);

	PUT(object, "reason", values__text(is_known ? NULL : measured.sentence ?: words__format("Record with --%s.", measure->option).text));
	PUT(object, "parts", parts_of(id, &measured, measured.scaled));
	PUT(object, "perSecond", values__count(measure->time_shares ? profile->rate_hz : 0));
	PUT(object, "mark",
	    json_string(html_measures__mark(true, !measured.doubt, measured.scaled)));
	PUT(object, "note", values__text(measured.sentence));
	PUT(object, "narrowed", narrowed_of(id, &measured));
	PUT(object, "chart", chart_of(id, &measured));
	return object;
}

json_t *html_measures__of(const struct profile *profile, const struct process_list *processes)
{
	json_t *all = json_array();

	for (enum measure_id id = MEASURE_DEFAULT + 1; id < MEASURE_COUNT; id++)
		json_array_append_new(all, measure_of(id, profile, processes));
	return all;
}
