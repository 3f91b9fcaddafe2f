/* The command that rbloupe starts. It is held before its exec until tracing is ready for it. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "util/error.h"

#define STATUS_SIGNAL_BASE 128 /* a shell adds the signal that ended a process to this */

struct child {
	pid_t pid; /* 0 when there is none, or once it has been waited for */
	int gate;
	int status; /* as a shell gives it, once it has been waited for */
};

/*
 * Forks. Under sudo the child becomes the invoking user, unless `keep_root`. Unless `output` is
 * negative, it takes what the child would write to a terminal, and the child reads none.
 */
int child__prepare(struct child *child, char *const *command, bool keep_root, int output,
		   struct error *error);

/* Lets it execute the command. Fails if it cannot. */
int child__release(struct child *child, const char *word, struct error *error);

/* True once it has ended. */
bool child__reap(struct child *child);

/* Ends a child that was never released. */
void child__cancel(struct child *child);
