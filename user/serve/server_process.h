/* The server as a child without privileges, so that no client can reach or delay the tracer. */
#pragma once

#include <sys/types.h>

#include "serve/server.h"

/*
 * Forks, before anything is attached, and closes `socket`. Gives the pipe's end for writing, which
 * does not block. The server ends when that is closed. It fails if the plan's pushing cannot start.
 */
int server_process__start(pid_t *pid, int *pipe, const struct server_options *options,
			  const struct push_plan *plan, int socket, struct error *error);

/* Fails if it has ended, and then zeroes `pid`. */
int server_process__check(pid_t *pid, struct error *error);

/* Waits a moment for it, and for its last push, once the pipe is closed. Accepts 0. */
void server_process__finish(pid_t pid, const struct push_plan *plan);
