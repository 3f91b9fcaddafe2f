/*
 * Calls a function that may never return, in a child that is left behind if it takes too long. No
 * signal ends a wait for a FUSE server, and a thread in one would keep rbloupe from exiting.
 */
#pragma once

#include "util/common.h"

struct timed_call {
	/* Runs in the child. Returns a descriptor to send back, or a negative errno. */
	int (*work)(const struct timed_call *call);
	int fd; /* the only descriptor that the child keeps, or -1 */
	const void *context;
	/* What may not answer: a device, or else a process. */
	uint64_t device;
	int pid;
	const char *warning; /* for when it is first late; may be NULL */
};

/* What `work` returns for success when it has no descriptor to send. */
#define TIMED_CALL_DONE (-4096)

/*
 * Gives what `work` returned, or -ETIMEDOUT after a second without progress. From then until that
 * child has ended, calls to the same device or process fail at once. For the main thread.
 */
int timed_call__run(const struct timed_call *call);

/* For `work`: earns another second, up to ten in all. */
void timed_call__report_progress(void);
