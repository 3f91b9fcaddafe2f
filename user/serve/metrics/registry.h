/* The metrics' values, by container, in bounded numbers; and their text for Prometheus. */
#pragma once

#include "serve/metrics/table.h"
#include "util/buffer.h"
#include "util/interner.h"

#define MAX_SERIES_GROUPS 250
/* Of a metric's own label, in one group. */
#define MAX_LABEL_VALUES 48
#define OTHER_LABEL "(other)"

struct metric_family {
	struct interner labels; /* as they are written */
	double *values;
	size_t count, capacity;
};

/* The series that share their container's labels. */
struct series_group {
	char *labels;
	uint64_t kept_ns;
	struct metric_family families[METRIC_COUNT];
};

/* The first is the host's, and the last place is for the one that stands for the rest. */
struct registry {
	struct series_group *groups[MAX_SERIES_GROUPS + 2];
	size_t count;
};

void registry__free(struct registry *registry);

/* The group without labels. A registry starts zeroed, and with a call of this. */
struct series_group *registry__host(struct registry *registry);

/*
 * The group of a container, which is kept from `now_ns` on for some minutes, or from a later
 * `kept_ns`. `pod` is "namespace/name". Past the limit, one group stands for all the rest.
 */
struct series_group *registry__group(struct registry *registry, const char *container,
				     const char *pod, uint64_t now_ns);
/* Frees the groups that have not been kept. */
void registry__expire(struct registry *registry, uint64_t now_ns);

/* A series starts at 0. `label` is NULL for a metric that has none. */
double *series_group__value(struct series_group *group, enum metric metric, const char *label);

/* Removes every series of a gauge. */
void registry__clear_gauges(struct registry *registry);

void registry__write(struct registry *registry, struct buffer *out);
