#include "serve/render.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "event/binary_codec.h"
#include "event/recording/merge/merge.h"
#include "event/recording/writer.h"
#include "profile/selection.h"

#define MAX_HOST_BYTES 64

/* The parts, cut down to what was asked for, and what that has left in them. */
struct cuts {
	struct merge_inputs inputs;
	struct listener recorder; /* of the part that is being cut */
	size_t processes;
	bool has_counts;
	uint64_t unix_ns;
	char host[MAX_HOST_BYTES + 1];
};

static void free_cuts(struct cuts *cuts)
{
	merge_inputs__free(&cuts->inputs);
}

static void on_kept_event(void *context, const struct event *event)
{
	struct cuts *cuts = context;

	if (event->kind == EVENT_start && !cuts->inputs.count) {
		cuts->unix_ns = event->start.unix_ns;
		snprintf(cuts->host, sizeof(cuts->host), "%.*s", (int)event->start.host.length,
			 event->start.host.bytes ?: "");
	}
	cuts->has_counts |= (event->kind == EVENT_samples && event->samples.thread) ||
			    (event->kind == EVENT_waits && event->waits.thread) ||
			    (event->kind == EVENT_exits && event->exits.thread);
	listener__emit(cuts->recorder, event);
}

static void cut(struct cuts *cuts, const struct recent_parts *recent, size_t index,
		const struct selection_rules *rules)
{
	static const struct listener_handlers handlers = { .on_event = on_kept_event };
	__cleanup(selection__free) struct selection selection = { .rules = *rules };
	struct listener keeper = { &handlers, cuts };
	struct buffer events = { 0 };

	recent_parts__play(recent, index, ONLY(selection__surveyor(&selection)));
	if (selection.survey.from_ns >= selection.survey.to_ns)
		return;
	cuts->recorder = event_buffer__recorder(&events);
	recent_parts__play(recent, index, ONLY(selection__filter(&selection, keeper)));
	cuts->recorder = (struct listener){ 0 };
	merge_inputs__take(&cuts->inputs, "a part of this run", &events);
	cuts->processes += selection.survey.processes_in_range;
}

static int check_cuts(const struct cuts *cuts, const struct request *request,
		      struct label_filter *filter, struct error *error)
{
	struct error unmatched = { 0 };

	if (!cuts->inputs.count)
		return error__set(error, -ENODATA, "nothing is kept of that time");
	if ((request->pid || request->container[0]) && !cuts->processes)
		return error__set(error, -ENODATA, "no Ruby of %s ran in that time",
				  filter->words.bytes);
	if (!request->endpoint[0] || cuts->has_counts)
		return 0;
	error__set(error, -ENODATA, "nothing was seen of %s in that time", filter->words.bytes);
	if (label_filter__check(filter, EVENT_thread, &unmatched))
		error__cure(error, "%s", unmatched.cure);
	return -ENODATA;
}

static struct download_name name_of(const struct cuts *cuts, const struct request *request)
{
	time_t seconds = (time_t)(cuts->unix_ns / NS_PER_S);
	struct download_name name;
	char stamp[32];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	snprintf(name.text, sizeof(name.text), "rbloupe-%s%s%s%s", stamp, cuts->host[0] ? "-" : "",
		 cuts->host, request->format ? request->format->extensions[0] : ".rbl");
	for (char *at = name.text; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-')
			*at = '_';
	return name;
}

static int write_recording(const struct merge_inputs *cuts, struct error *error)
{
	struct recording_writer *writer;
	int status = recording_writer__open(&writer, "-", ENCODING_BINARY, RECORDING_LIVE, error);

	if (status)
		return status;
	status = merge__play(cuts->items, cuts->count, ONLY(recording_writer__listener(writer)),
			     error);
	if (status == 0)
		return recording_writer__close(writer, error);
	recording_writer__discard(writer);
	return status;
}

static int load(const struct merge_inputs *cuts, const struct request *request,
		struct profile *profile, struct error *error)
{
	__cleanup(view__free) struct view view = { 0 };
	struct view_options options = request__view(request);
	int status = view__begin(&view, &options, profile, error);

	status = status
			 ?: merge__play(cuts->items, cuts->count, ONLY(profile__listener(profile)),
					error);
	if (status)
		return status;
	if (options.focus && !profile->totals[COUNTED_SAMPLES] && !profile->totals[COUNTED_WAITS] &&
	    !profile->totals[COUNTED_EXITS] && !profile->totals[COUNTED_ALLOCATIONS])
		return error__set(error, -ENODATA,
				  "no stack of that time has the method, file or gem %s",
				  options.focus);
	return view__finish(&view, profile, error);
}

static int write_report(const struct merge_inputs *cuts, const struct request *request,
			struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	int status;

	report_format__prepare(request->format, profile);
	status = load(cuts, request, profile, error)
			 ?: report__write(profile, request->format, &request->options, stdout,
					  error);
	if (status == 0 && (fflush(stdout) || ferror(stdout)))
		return error__system(error, -errno, "cannot write the report");
	return status;
}

int render__write(const struct recent_parts *recent, const struct request *request,
		  uint64_t from_ns, uint64_t until_ns, struct download_name *name,
		  struct error *error)
{
	__cleanup(free_cuts) struct cuts cuts = { 0 };
	__cleanup(label_filter__free) struct label_filter filter = { .separator = " in " };
	struct selection_rules rules = { .filter = &filter };

	if (request->endpoint[0])
		label_filter__add(&filter, LABEL_ENDPOINT, "%s", request->endpoint);
	if (request->pid)
		label_filter__add(&filter, LABEL_PROCESS, "%" PRIu64, request->pid);
	if (request->container[0])
		label_filter__add(&filter, LABEL_CONTAINER, "%s", request->container);
	for (size_t i = 0; i < recent->count; i++) {
		const struct recent_part *part = &recent->parts[i];

		rules.from_ns = from_ns > part->from_ns ? from_ns - part->from_ns : 0;
		rules.to_ns = until_ns - part->from_ns;
		if (part->until_ns > from_ns && part->from_ns < until_ns)
			cut(&cuts, recent, i, &rules);
	}
	if (check_cuts(&cuts, request, &filter, error))
		return -ENODATA;
	*name = name_of(&cuts, request);
	return request->format ? write_report(&cuts.inputs, request, error)
			       : write_recording(&cuts.inputs, error);
}
