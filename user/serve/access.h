/* Who may ask the server for anything but its health. */
#pragma once

#include "util/error.h"

#define MAX_TOKEN_BYTES 1024

/* A zeroed struct admits everyone. */
struct access {
	char token[MAX_TOKEN_BYTES + 1];
	bool is_loopback;
};

/* The token is the file's one word. */
int access__read_token(struct access *access, const char *path, struct error *error);

/*
 * Takes the Authorization header and the host that was asked for, either of which may be NULL.
 * Returns 0, -EACCES for a missing or wrong token, or -EPERM for a host that is not this one.
 */
int access__check(const struct access *access, const char *authorization, const char *host,
		  struct error *error);
