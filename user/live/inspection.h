/* One look at the Rubies that run now, without BPF, for `ps`, `snapshot` and `heap`. */
#pragma once

#include "profile/profile.h"
#include "trace/processes/announcer.h"
#include "trace/target.h"

struct inspection {
	struct target_request target;
	bool json;
	/* Called for each process once it has been announced. May be NULL. */
	void (*visit)(struct announcer *announcer, struct ruby_process *process, void *context);
	void (*write)(const struct profile *profile, bool json, FILE *out, void *context);
	void *context;
};

/* Makes a profile of the target's processes, and writes it to stdout. */
int inspection__run(const struct inspection *inspection, struct error *error);
/* The second half of that alone. */
int inspection__print(const struct inspection *inspection, const struct profile *profile,
		      struct error *error);
