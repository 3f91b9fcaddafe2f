#include "report/html/html.h"

#include "analysis/caveats.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/export/json_report.h"
#include "report/html/html_counts.h"
#include "report/html/html_measures.h"
#include "report/html/html_scopes.h"
#include "report/html/html_waits.h"
#include "report/sections/failures.h"
#include "report/sections/memory.h"
#include "report/values.h"
#include "report/web/web_page.h"

WEB_PAGE(html_page, "rbloupe", "report/html");

static json_t *notes_of(const struct profile *profile)
{
	__cleanup(sentences__free) struct sentences caveats = caveats__of(profile);
	json_t *notes = json_array();

	for (size_t i = 0; i < caveats.count; i++)
		json_array_append_new(notes, json_string(caveats.lines[i]));
	if (profile->error)
		json_array_append_new(notes,
				      web_page__string(xasprintf("The run ended with an error: %s",
								 profile->error)));
	return notes;
}

static json_t *recording_of(const struct profile *profile, const struct report_options *options)
{
	json_t *recording = json_report__recording(profile), *ends = json_array();
	const struct timeline *timeline = &profile->timeline;

	/* Counts that are not split are all in one span. */
	for (size_t i = timeline->splits_counts ? 0 : timeline->last; i <= timeline->last; i++)
		json_array_append_new(ends, values__seconds(timeline->ends_ns[i]));
	PUT(recording, "unix_ms",
	    values__integer_if(profile->unix_ns, profile->unix_ns / NS_PER_MS));
	PUT(recording, "is_app_only", json_boolean(profile->view.is_app_only));
	PUT(recording, "span_ends_s", ends);
	PUT(recording, "description", web_page__string(names__recording(profile)));
	PUT(recording, "caveats", notes_of(profile));
	PUT(recording, "names_hosts", json_boolean(profile->names_hosts));
	PUT(recording, "measure", json_string(measures[options->source].name));
	return recording;
}

static json_t *process_of(const struct profile *profile, const struct process *process)
{
	json_t *object = values__process(profile, process);
	json_t *unknown = json_array();

	for (int place = 0; place < PLACE_COUNT; place++)
		if (place_share__why_unknown_in(ALONE(process), place))
			json_array_append_new(unknown, json_integer(place));
	PUT(object, "id", json_integer(process - profile->processes));
	PUT(object, "name", web_page__string(names__process(profile, process)));
	PUT(object, "jit", json_string(names__jit(process)));
	PUT(object, "groups",
	    json_pack("{soso}", "host", web_page__string(names__host_group(profile, process)),
		      "container", web_page__string(names__container_group(profile, process))));
	PUT(object, "unknownShares", unknown);
	PUT(object, "crash", failure_report__crash_json(profile, process));
	return object;
}

void html__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);

	web_page__begin(&html_page, out);
	fputs("{\"recording\":", out);
	web_page__take_json(recording_of(profile, options), out);
	fputs(",\n\"shares\":", out);
	web_page__take_json(html_measures__shares(), out);
	fputs(",\n\"waitKinds\":", out);
	web_page__take_json(html_waits__kinds(), out);
	fputs(",\"memory\":", out);
	web_page__take_json(memory__of_page(profile), out);
	fputs(",\n\"processes\":[", out);
	for (size_t i = 0; i < all.count; i++) {
		fputs(i ? ",\n" : "", out);
		web_page__take_json(process_of(profile, all.items[i]), out);
	}
	fputs("],\n\"scopes\":", out);
	html_scopes__write(profile, origins, out);
	fputs(",\n", out);
	html_counts__write(profile, origins, out);
	fputc('}', out);
	web_page__end(&html_page, out);
}
