/* The person who ran rbloupe: under sudo, the user who called sudo. */
#pragma once

#include <sys/types.h>

#include "util/common.h"

struct invoker {
	uid_t uid;
	gid_t gid;
	bool through_sudo; /* rbloupe runs as root on behalf of another user */
};

/* SUDO_UID and SUDO_GID when running as root and both are valid; else the process's own ids. */
struct invoker invoker__get(void);

/* Takes on that user's ids, groups, HOME, USER, LOGNAME and SHELL for good. Sets errno if false. */
bool invoker__become(const struct invoker *invoker);

/* Makes a folder that belongs to that user, unless it exists. Returns 0 or a negative errno. */
int invoker__make_folder(int parent, const char *name);
