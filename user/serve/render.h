/* A stretch of the recent parts as a report or a recording. */
#pragma once

#include "serve/recent_parts.h"
#include "serve/request.h"

/* Letters, digits and a few signs, so that it needs no escaping in a header. */
struct download_name {
	char text[160];
};

/*
 * Writes to stdout, and names the file after its host and the time at which it begins. Returns 0,
 * -ENODATA if it lacks what was asked for, or another errno.
 */
int render__write(const struct recent_parts *recent, const struct request *request,
		  uint64_t from_ns, uint64_t until_ns, struct download_name *name,
		  struct error *error);
