/*
 * Uprobes in single processes, for kernels whose links cannot be limited to one: a trace event for
 * each site, and a perf event of it on each process that is to have the probe.
 *
 * Closing the last user of a trace event takes a tenth of a second, so one perf event is held on
 * rbloupe itself. The program is attached through that one.
 *
 * Sites never share an event. The kernel lets anyone remove such a site while it is in use, and
 * then frees what its probe still points to. An event with one site is safe: it is refused as busy.
 */
#pragma once

#include <sys/types.h>

#include "util/common.h"

/* Those of one file. */
struct trace_events;

struct trace_site {
	int program;
	const char *path;
	uint64_t offset, cookie;
};

/*
 * A descriptor that keeps a site's probe in all threads of a process, or a negative errno. Makes
 * `*events` if it is NULL. A site that is there keeps its cookie.
 */
int trace_events__arm(struct trace_events **events, const struct trace_site *site, pid_t pid);
/* It is slow, and waits a while for the descriptors from trace_events__arm to be closed. */
void trace_events__remove(struct trace_events *events);

/* Removes the definitions that killed runs have left. They have no probes, but hold their files. */
void trace_events__remove_abandoned(void);
