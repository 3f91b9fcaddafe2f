/* The metrics' values, by container, in bounded numbers; and their text for Prometheus. */
#pragma once

#include "serve/metrics/table.h"
#include "util/buffer.h"

#define MAX_SERIES_GROUPS 250
/* Of a metric's own label, in one group. */
#define MAX_LABEL_VALUES 48
#define OTHER_LABEL "(other)"

struct registry;
/* The series that share their container's labels. */
struct series_group;

struct registry *registry__new(void);
void registry__free(struct registry *registry);

/* The group without labels. */
struct series_group *registry__host(struct registry *registry);

/*
 * The group of a container, which is kept from `now_ns` on for some minutes, or for as long as this
 * is called again. `pod` is "namespace/name". Past the limit, one group stands for all the rest.
 */
struct series_group *registry__group(struct registry *registry, const char *container,
				     const char *pod, uint64_t now_ns);
void series_group__keep(struct series_group *group, uint64_t now_ns);
/* Frees the groups that have not been kept. */
void registry__expire(struct registry *registry, uint64_t now_ns);

/* A series starts at 0. `label` is NULL for a metric that has none. */
double *series_group__value(struct series_group *group, enum metric metric, const char *label);

/* Removes every series of a gauge. */
void registry__clear_gauges(struct registry *registry);

void registry__write(struct registry *registry, struct buffer *out);
