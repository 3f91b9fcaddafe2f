/* The endpoints of some processes over a span of a live trace. */
#pragma once

#include "analysis/app/endpoints.h"
#include "analysis/recent_row.h"

struct recent_endpoint {
	/* Each is negative if it is not known. */
	double cpu;	 /* 1 for a whole CPU */
	double share;	 /* of the processes' samples */
	double gc_share; /* of its own samples */
	/* Its side exits in the span: measured, a narrow estimate, a lower bound, or unknown. */
	struct figure exits;
};

struct recent_endpoints {
	struct endpoint_times times;   /* for their names and order */
	struct recent_endpoint *items; /* one for each of those */
	double seconds;
};

/* `seconds` is the time that the rows cover together, or 0 if that is too short. */
struct recent_endpoints recent_endpoints__of(const struct profile *code,
					     const struct recent_row *rows, size_t count,
					     double seconds);
/* It suits __cleanup(). */
void recent_endpoints__free(struct recent_endpoints *endpoints);
