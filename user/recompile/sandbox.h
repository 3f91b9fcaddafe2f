/*
 * Runs one program with no privileges, no network and no other process in sight. It can read only
 * the system's libraries and the paths that it is given, and write only to a /tmp of its own.
 */
#pragma once

#include "host/perf_events.h"
#include "recompile/confinement.h"

#define SANDBOX_FIRST_COUNTER 3

struct sandbox_request {
	char *const *command, *const *environment;
	struct confinement inside;
	const struct perf_event_list *counters; /* of the program, from SANDBOX_FIRST_COUNTER on */
	uint64_t limit_ns;
	/* Gets each line of its stdout and stderr, which is cut if it is very long. */
	void (*take_line)(void *context, const char *line);
	void *context;
};

struct sandbox_end {
	bool timed_out;
	int status; /* as a shell gives it */
};

/* Fails, with nothing run, if any part of the sandbox cannot be made. */
int sandbox__run(const struct sandbox_request *request, struct sandbox_end *end,
		 struct error *error);
