/* The metrics' values, by container, in bounded numbers; and their text for Prometheus. */
#pragma once

#include "serve/metrics/table.h"
#include "util/buffer.h"
#include "util/interner.h"

#define MAX_SERIES_GROUPS 250
/* Of a metric's own label, in one group. */
#define MAX_LABEL_VALUES 48
#define OTHER_LABEL "(other)"
/* With series of their own, in one group and in all. The labels in brackets come on top. */
#define MAX_GROUP_ENDPOINTS 100
#define MAX_HOST_ENDPOINTS 2000
#define NO_ENDPOINT_LABEL "(none)"
#define UNKNOWN_LABEL "(unknown)"

struct metric_family {
	struct interner labels; /* as they are written */
	double *values;
	size_t count, capacity;
};

/* An endpoint has a place in all of its metrics or in none, so that they can be divided. */
struct endpoint_series {
	char *label;   /* as it is written */
	bool is_named; /* it counts towards the limits */
	uint64_t kept_ns;
	double values[ENDPOINT_METRIC_COUNT]; /* NAN until something is added */
};

/* The series that share their container's labels. */
struct series_group {
	char *labels;
	uint64_t kept_ns;
	struct metric_family families[METRIC_COUNT];
	struct endpoint_series *endpoints;
	size_t endpoint_count, endpoint_capacity, named_endpoints;
};

/* The first is the host's, and the last place is for the one that stands for the rest. */
struct registry {
	struct series_group *groups[MAX_SERIES_GROUPS + 2];
	size_t count;
};

void registry__free(struct registry *registry);

/* The group without labels. A registry starts zeroed, and with a call of this. */
struct series_group *registry__host(struct registry *registry);

/* A new group with one label, for a registry of a few groups that holds no containers. */
struct series_group *registry__add(struct registry *registry, const char *name, const char *value);

/*
 * The group of a container, which is kept from `now_ns` on for some minutes, or from a later
 * `kept_ns`. `pod` is "namespace/name". Past the limit, one group stands for all the rest.
 */
struct series_group *registry__group(struct registry *registry, const char *container,
				     const char *pod, uint64_t now_ns);
/* Frees the groups that have not been kept, and idle endpoints where others need their place. */
void registry__expire(struct registry *registry, uint64_t now_ns);

/* A series starts at 0. `label` is NULL for a metric that has none. */
double *series_group__value(struct series_group *group, enum metric metric, const char *label);

/* An endpoint's series, which hold until the next call. Past a limit, they are those of the rest.
 */
struct endpoint_series *registry__endpoint(struct registry *registry, struct series_group *group,
					   const char *name, uint64_t now_ns);
void endpoint_series__add(struct endpoint_series *series, enum metric metric, double amount);

/* Removes every series of a gauge. */
void registry__clear_gauges(struct registry *registry);

void registry__write(struct registry *registry, bool with_endpoints, struct buffer *out);
