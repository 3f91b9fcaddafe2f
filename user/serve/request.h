/* What an HTTP request asks for, from its target. */
#pragma once

#include "report/report.h"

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
	char container[320]; /* empty for all */
};

/* Returns 0, -ENOENT for an unknown path, or -EINVAL for a bad query. `query` may be NULL. */
int request__parse(struct request *request, const char *path, const char *query,
		   uint64_t most_seconds, struct error *error);

const char *request__content_type(const struct request *request);
