/* What `ps` and `snapshot` share: their options, and a profile of the Rubies that run now. */
#pragma once

#include "cli/command.h"
#include "cli/groups/target_options.h"
#include "profile/profile.h"
#include "trace/processes/announcer.h"

struct listing_settings {
	struct target_options target;
	bool json;
};

/* Fills `json` in a struct listing_settings. */
extern const struct option_group listing_output_group;

struct listing {
	/* Called for each process once it has been announced. May be NULL. */
	void (*visit)(struct announcer *announcer, struct process *process, void *context);
	void (*write)(const struct profile *profile, bool json, FILE *out, void *context);
	void *context;
};

int listing__run(const struct listing *listing, const struct listing_settings *settings,
		 struct error *error);
