#include "serve/render.h"

#include <errno.h>
#include <inttypes.h>

#include "event/binary_codec.h"
#include "event/recording/merge/merge.h"
#include "event/recording/writer.h"
#include "profile/selection.h"

/* Adds a part, cut down to what was asked for. Returns how many processes that leaves in it. */
static size_t cut(struct merge_inputs *cuts, const struct recent_parts *recent, size_t index,
		  const struct selection_rules *rules)
{
	__cleanup(selection__free) struct selection selection = { .rules = *rules };
	struct buffer events = { 0 };

	recent_parts__play(recent, index, ONLY(selection__surveyor(&selection)));
	if (selection.survey.from_ns >= selection.survey.to_ns)
		return 0;
	recent_parts__play(recent, index,
			   ONLY(selection__filter(&selection, event_buffer__recorder(&events))));
	merge_inputs__take(cuts, "a part of this run", &events);
	return selection.survey.processes_in_range;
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

static int write_report(const struct merge_inputs *cuts, const struct request *request,
			struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	int status;

	status = merge__play(cuts->items, cuts->count, ONLY(profile__listener(profile)), error)
			 ?: report__write(profile, request->format, &request->options, stdout,
					  error);
	if (status == 0 && (fflush(stdout) || ferror(stdout)))
		return error__system(error, -errno, "cannot write the report");
	return status;
}

int render__write(const struct recent_parts *recent, const struct request *request,
		  uint64_t from_ns, uint64_t until_ns, struct error *error)
{
	__cleanup(merge_inputs__free) struct merge_inputs cuts = { 0 };
	__cleanup(label_filter__free) struct label_filter filter = { .separator = " in " };
	struct selection_rules rules = { .filter = &filter };
	size_t processes = 0;

	if (request->pid)
		label_filter__add(&filter, LABEL_PROCESS, "%" PRIu64, request->pid);
	if (request->container[0])
		label_filter__add(&filter, LABEL_CONTAINER, "%s", request->container);
	for (size_t i = 0; i < recent->count; i++) {
		const struct recent_part *part = &recent->parts[i];

		rules.from_ns = from_ns > part->from_ns ? from_ns - part->from_ns : 0;
		rules.to_ns = until_ns - part->from_ns;
		if (part->until_ns > from_ns && part->from_ns < until_ns)
			processes += cut(&cuts, recent, i, &rules);
	}
	if (!cuts.count)
		return error__set(error, -ENODATA, "nothing is kept of that time");
	if (filter.count && !processes)
		return error__set(error, -ENODATA, "no Ruby of %s ran in that time",
				  filter.words.bytes);
	return request->format ? write_report(&cuts, request, error)
			       : write_recording(&cuts, error);
}
