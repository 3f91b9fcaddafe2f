/* The inside of a sandbox: what a process in new namespaces does before it runs the program. */
#pragma once

#include "recompile/sandbox.h"

/* `user` and `group` are its own outside, which it needs if it has a new user namespace. */
int confinement__enter(const struct sandbox_request *request, uid_t user, gid_t group,
		       struct error *error);
