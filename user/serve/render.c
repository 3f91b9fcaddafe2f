#include "serve/render.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "event/event_buffer.h"
#include "event/recording/merge/merge.h"
#include "event/recording/writer.h"
#include "host/containers/container.h"
#include "profile/selection.h"

/* The parts, cut down to what was asked for. */
struct cuts {
	struct merge_input *inputs;
	size_t count, processes;
};

static void cuts__free(struct cuts *cuts)
{
	for (size_t i = 0; i < cuts->count; i++)
		free((char *)cuts->inputs[i].tape.bytes);
	free(cuts->inputs);
}

static bool picks_process(const struct event_process *process, void *context)
{
	const struct request *request = context;
	struct container container;

	if (request->pid && process->pid != request->pid)
		return false;
	TEXT_COPY(container.id, process->container_id);
	TEXT_COPY(container.name, process->container_name);
	TEXT_COPY(container.pod, process->pod);
	return !request->container[0] || container__matches(&container, request->container);
}

static void cut(struct cuts *cuts, const struct reel *reel, size_t index,
		const struct selection_rules *rules)
{
	struct selection *selection = selection__new(rules);
	struct listeners first = { 0 }, second = { 0 };
	struct selection_survey survey;
	struct buffer tape = { 0 };

	listeners__add(&first, selection__surveyor(selection));
	listeners__add(&second, selection__filter(selection, event_buffer__recorder(&tape)));
	recent_parts__play(reel, index, &first);
	survey = selection__survey(selection);
	if (survey.from_ns < survey.to_ns) {
		recent_parts__play(reel, index, &second);
		cuts->inputs[cuts->count++] =
			(struct merge_input){ "a part of this run", { tape.bytes, tape.length } };
		cuts->processes += survey.processes_in_range;
	}
	selection__free(selection);
}

static int write_recording(const struct cuts *cuts, struct error *error)
{
	struct listeners listeners = { 0 };
	struct recording_writer *writer;
	int status = recording_writer__open(&writer, "-", ENCODING_BINARY, RECORDING_LIVE, error);

	if (status)
		return status;
	listeners__add(&listeners, recording_writer__listener(writer));
	status = merge__play(cuts->inputs, cuts->count, &listeners, error);
	if (status == 0)
		return recording_writer__close(writer, error);
	recording_writer__discard(writer);
	return status;
}

static int write_report(const struct cuts *cuts, const struct request *request, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	struct listeners listeners = { 0 };
	int status;

	listeners__add(&listeners, profile__listener(profile));
	status = merge__play(cuts->inputs, cuts->count, &listeners, error)
			 ?: report__write(profile, request->format, &request->options, stdout,
					  error);
	if (status == 0 && (fflush(stdout) || ferror(stdout)))
		return error__system(error, -errno, "cannot write the report");
	return status;
}

int render__write(const struct reel *reel, const struct request *request, uint64_t from_ns,
		  uint64_t until_ns, struct error *error)
{
	__cleanup(cuts__free) struct cuts cuts = { .inputs = xcalloc(reel->count + 1,
								     sizeof(*cuts.inputs)) };
	__cleanup(buffer__free) struct buffer words = { 0 };

	if (request->pid)
		buffer__printf(&words, "pid %" PRIu64, request->pid);
	if (request->container[0])
		buffer__printf(&words, "%scontainer %s", request->pid ? " in " : "",
			       request->container);
	for (size_t i = 0; i < reel->count; i++) {
		const struct recent_part *part = &reel->parts[i];

		if (part->until_ns > from_ns && part->from_ns < until_ns)
			cut(&cuts, reel, i,
			    &(struct selection_rules){ .picks_process = picks_process,
						       .context = (void *)request,
						       .from_ns = from_ns > part->from_ns
									  ? from_ns - part->from_ns
									  : 0,
						       .to_ns = until_ns - part->from_ns,
						       .words = words.bytes });
	}
	if (!cuts.count)
		return error__set(error, -ENODATA, "nothing is kept of that time");
	if (words.length && !cuts.processes)
		return error__set(error, -ENODATA, "no Ruby of %s ran in that time", words.bytes);
	return request->format ? write_report(&cuts, request, error)
			       : write_recording(&cuts, error);
}
