#include "event/recording/status.h"

#include <inttypes.h>
#include <string.h>

#include "util/log.h"

const char *recording__name(const char *path)
{
	return strcmp(path, "-") == 0 ? "stdin" : path;
}

bool recording_status__is_complete(const struct recording_status *status)
{
	return status->has_start && status->has_end;
}

static void warn_of(const char *name, const struct occurrences *found, const char *before,
		    const char *noun, const char *after)
{
	bool several = found->count > 1;

	if (found->count)
		log__warning("%s%s %" PRIu64 " %s%s%s (%sat %s)", name, before, found->count, noun,
			     several ? "s" : "", after, several ? "the first " : "", found->first);
}

void recording_status__warn(const struct recording_status *status, const char *path)
{
	const char *name = recording__name(path);

	warn_of(name, &status->damage, " is incomplete: skipped", "damaged block", "");
	if (status->cut && !status->has_end)
		log__warning("%s is incomplete: it is cut short; using what comes before the cut",
			     name);
	else if (status->cut)
		log__warning("%s: ignored an unfinished line after the end event", name);
	else if (!status->damage.count && !recording_status__is_complete(status))
		log__warning("%s is incomplete: it has no %s event", name,
			     status->has_end ? "start" : "end");
	if (status->surplus.count)
		log__warning("%s: ignored what follows the recording, from %s", name,
			     status->surplus.first);
	warn_of(name, &status->unknown_events, ": skipped", "event", " of unknown kind");
	warn_of(name, &status->unknown_fields, ": ignored unknown fields in", "event", "");
}
