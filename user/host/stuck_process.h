/*
 * A process can wait for a file server while it holds its own locks, as in an mmap on NFS.
 * Whoever opens its maps or its memory then waits too.
 */
#pragma once

#include <sys/types.h>

#include "util/common.h"

/* Whether to keep away from /proc/PID/NAME for now. The first time, it prints a warning. */
bool stuck_process__blocks(pid_t pid, const char *name);
