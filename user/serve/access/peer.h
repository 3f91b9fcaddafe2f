/* Who is at the other end of a connection. */
#pragma once

#include <sys/types.h>

#include "util/common.h"

struct peer {
	bool is_local; /* it came over loopback */
	bool is_known;
	uid_t uid;
	const char *doubt; /* why a local one is not known */
};

/* Asks the kernel about an accepted TCP socket, and knows a user only if there can be no doubt. */
void peer__identify(struct peer *peer, int connection);
