/* What an HTTP request asks for, from its target. */
#pragma once

#include "analysis/app/view.h"
#include "report/report.h"

#define MAX_GLOB_BYTES 1024

enum route {
	ROUTE_INDEX,
	ROUTE_HEALTH,
	ROUTE_METRICS,
	ROUTE_PROFILE, /* of the seconds to come */
	ROUTE_REPORT,  /* of those that have passed, as is the recording */
	ROUTE_RECORDING,
};

struct request {
	enum route route;
	const struct report_format *format; /* of a profile or a report */
	struct report_options options;
	uint64_t seconds;
	uint64_t pid;	     /* 0 for all */
	char container[320]; /* empty for all, as are the globs */
	char endpoint[MAX_GLOB_BYTES + 1], focus[MAX_GLOB_BYTES + 1], hide[MAX_GLOB_BYTES + 1];
	bool app_only;
};

/* Returns 0, -ENOENT for an unknown path, or -EINVAL for a bad query. `query` may be NULL. */
int request__parse(struct request *request, const char *path, const char *query,
		   uint64_t most_seconds, struct error *error);

/* Its strings point into the request. */
struct view_options request__view(const struct request *request);

const char *request__content_type(const struct request *request);
