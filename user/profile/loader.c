#include "profile/loader.h"

#include <inttypes.h>

#include "event/schema.h"
#include "profile/model.h"
#include "util/log.h"

static void warn_of_fault(const char *name, const struct fault *fault)
{
	__cleanup(cleanup_free) char *event =
		xasprintf("%s: event %" PRIu64 " (%s)", name, fault->position,
			  event_schema__by_number(fault->event)->name);

	if (fault->kind == FAULT_MISSING)
		log__warning("%s refers to %s %" PRIu64 ", which is missing; using a placeholder",
			     event, fault->noun, fault->id);
	else if (fault->kind == FAULT_IMPOSSIBLE)
		log__warning("%s has a value that cannot be true", event);
	else if (fault->id)
		log__warning("%s defines %s %" PRIu64 " again; keeping the first", event,
			     fault->noun, fault->id);
	else
		log__warning("%s has no id; ignoring it", event);
}

void profile_loader__warn_of_faults(const struct profile *profile, const char *path)
{
	const char *name = recording__name(path);

	for (size_t i = 0; i < profile->fault_count; i++)
		warn_of_fault(name, &profile->faults[i]);
	if (profile->inconsistencies > profile->fault_count)
		log__warning("%s: and %" PRIu64 " more like these", name,
			     profile->inconsistencies - profile->fault_count);
}

void profile_loader__finish(const char *path, struct profile *profile,
			    const struct recording_status *status)
{
	recording_status__warn(status, path);
	profile_loader__warn_of_faults(profile, path);
	profile->marked_incomplete |= !recording_status__is_complete(status);
}

int profile_loader__load_with(const char *path, struct profile *profile,
			      const struct listeners *others, struct recording_status *status,
			      struct error *error)
{
	struct listeners listeners = { 0 };
	int result;

	listeners__add(&listeners, profile__listener(profile));
	for (size_t i = 0; i < others->count; i++)
		listeners__add(&listeners, others->items[i]);
	result = recording__read(path, &listeners, status, error);
	if (result == 0)
		profile_loader__finish(path, profile, status);
	return result;
}

int profile_loader__load(const char *path, struct profile *profile, struct error *error)
{
	struct recording_status status;

	return profile_loader__load_with(path, profile, &(struct listeners){ 0 }, &status, error);
}
