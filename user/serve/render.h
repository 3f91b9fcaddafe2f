/* A stretch of the recent parts as a report or a recording. */
#pragma once

#include "serve/recent_parts.h"
#include "serve/request.h"

/* Writes to stdout. Returns 0, -ENODATA if it lacks what was asked for, or another errno. */
int render__write(const struct recent_parts *recent, const struct request *request,
		  uint64_t from_ns, uint64_t until_ns, struct error *error);
