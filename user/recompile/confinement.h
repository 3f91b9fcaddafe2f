/* The inside of a sandbox: what a process in new namespaces does before it runs the program. */
#pragma once

#include <sys/types.h>

#include "util/buffer.h"
#include "util/error.h"

#define SANDBOX_SCRIPT "/script.rb"
#define SANDBOX_MEMORY_BYTES (4ULL << 30)

/* What the program can read, beside the system's libraries. */
struct confinement {
	char *const *paths; /* absolute ones */
	size_t path_count;
	const struct buffer *script; /* the contents of SANDBOX_SCRIPT */
};

/* `user` and `group` are its own outside, which it needs if it has a new user namespace. */
int confinement__enter(const struct confinement *inside, uid_t user, gid_t group,
		       struct error *error);
