#include "cmd/input.h"

int input__load_with(const char *path, struct profile *profile, const struct listeners *others,
		     struct recording_status *status, struct error *error)
{
	struct listeners listeners = { 0 };
	struct recording_status unwanted;
	int result;

	status = status ?: &unwanted;
	listeners__add(&listeners, profile__listener(profile));
	for (size_t i = 0; i < others->count; i++)
		listeners__add(&listeners, others->items[i]);
	result = recording__read(path, &listeners, status, error);
	if (result)
		return result;
	recording_status__warn(status, path);
	if (!recording_status__is_complete(status))
		profile__mark_incomplete(profile);
	return 0;
}

int input__load(const char *path, struct profile *profile, struct recording_status *status,
		struct error *error)
{
	return input__load_with(path, profile, &(struct listeners){ 0 }, status, error);
}
