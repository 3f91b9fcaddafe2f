/* What `ps` and `snapshot` share: their options, and a profile of the Rubies that run now. */
#pragma once

#include "cmd/command.h"
#include "cmd/target_options.h"
#include "profile/profile.h"
#include "trace/announcer.h"

struct listing_settings {
	struct target_options target;
	bool json;
};

extern const struct group_use listing_groups[];

struct listing {
	/* Called for each process once it has been announced. May be NULL. */
	void (*visit)(struct announcer *announcer, struct process *process, void *context);
	void (*write)(const struct profile *profile, bool json, FILE *out, void *context);
	void *context;
};

int listing__run(const struct listing *listing, const struct listing_settings *settings,
		 struct error *error);
