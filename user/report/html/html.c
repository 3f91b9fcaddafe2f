#include "report/html/html.h"

#include "analysis/caveats.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/export/json_report.h"
#include "report/html/html_measures.h"
#include "report/html/html_scopes.h"
#include "report/html/html_stacks.h"
#include "report/sections/failures.h"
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

	for (size_t i = 0; i <= profile->timeline.last; i++)
		json_array_append_new(ends, values__seconds(profile->timeline.ends_ns[i]));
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
	json_t *samples = json_array(), *unknown = json_array();

	for (int share = 0; share < SHARE_COUNT; share++) {
		bool is_place = share < PLACE_COUNT;

		json_array_append_new(samples,
				      values__count(is_place ? process->samples[share] : 0));
		if (is_place && place_share__why_unknown_in(ALONE(process), share))
			json_array_append_new(unknown, json_integer(share));
	}
	PUT(object, "id", json_integer(process - profile->processes));
	PUT(object, "name", web_page__string(names__process(profile, process)));
	PUT(object, "jit", json_string(names__jit(process)));
	PUT(object, "groups",
	    json_pack("{soso}", "host", web_page__string(names__host_group(profile, process)),
		      "container", web_page__string(names__container_group(profile, process))));
	PUT(object, "samples", samples);
	PUT(object, "unknownShares", unknown);
	PUT(object, "waiting_s",
	    measure__is_recorded(&measures[MEASURE_WALL], profile)
		    ? values__seconds(process->totals[COUNTED_WAITS])
		    : json_null());
	PUT(object, "crash", failure_report__crash_json(profile, process));
	return object;
}

void html__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);

	web_page__begin(&html_page, out);
	fputs("{\"recording\":", out);
	web_page__take_json(recording_of(profile, options), out);
	fputs(",\n\"shares\":", out);
	web_page__take_json(html_measures__shares(), out);
	fputs(",\n\"processes\":[", out);
	for (size_t i = 0; i < all.count; i++) {
		fputs(i ? ",\n" : "", out);
		web_page__take_json(process_of(profile, all.items[i]), out);
	}
	fputs("],\n\"scopes\":", out);
	html_scopes__write(profile, out);
	fputs(",\n\"stacks\":", out);
	html_stacks__write(profile, out);
	fputc('}', out);
	web_page__end(&html_page, out);
}
