/* The reading of a recording into a profile, for every command that takes one. */
#pragma once

#include "event/recording/reader.h"
#include "profile/profile.h"

/* Warns of whatever is cut, damaged, skipped or missing. */
int profile_loader__load(const char *path, struct profile *profile, struct error *error);

/* As profile_loader__load. `others` get each event after the profile has. */
int profile_loader__load_with(const char *path, struct profile *profile,
			      const struct listeners *others, struct recording_status *status,
			      struct error *error);

/* The warnings alone, for a caller that has played the events itself. */
void profile_loader__finish(const char *path, struct profile *profile,
			    const struct recording_status *status);
void profile_loader__warn_of_faults(const struct profile *profile, const char *path);
