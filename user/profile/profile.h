/* Adds up a recording's events in a profile, which model.h describes. The events are untrusted. */
#pragma once

#include "event/listener.h"

struct profile;

struct profile *profile__new(void) __attribute__((returns_nonnull));
/* Accepts NULL. */
void profile__free(struct profile *profile);
/* For __cleanup(). */
void cleanup_profile(struct profile **profile);

/* Adds events to the profile, which must outlive it. Any sequence of events is safe. */
struct listener profile__listener(struct profile *profile);
