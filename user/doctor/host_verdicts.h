/*
 * Words for what was found of the host. A setting is blamed for a step only if that step really
 * failed.
 */
#pragma once

#include <sys/types.h>

#include "doctor/verdict.h"
#include "trace/dry_run.h"

struct host_facts {
	struct restrictions restrictions;
	struct dry_run dry_run;
	bool blocks_openat2;
	unsigned int rate_hz; /* the default */
	size_t unreadable;    /* processes of the target */
	pid_t first_unreadable;
};

/* Appends the verdicts on privileges and settings, and then those on the steps that were tried. */
void host_verdicts__add(struct verdicts *list, const struct host_facts *facts);
