/* A part of a run as it is pushed: amounts by resource, type of profile, endpoint and stack. */
#pragma once

#include "profile/tally.h"
#include "report/exports.h"
#include "serve/push/settings/resource.h"
#include "serve/push/wire/profile_types.h"
#include "serve/push/wire/series_limit.h"

/* The parts of a row's key. Its count is in the unit of its type. */
enum {
	ROW_RESOURCE,
	ROW_TYPE,
	ROW_ENDPOINT, /* 0 for none */
	ROW_NODE,
};

/* The innermost frame of a stack. Node 0 is the root, which has none. */
struct part_node {
	uint32_t caller, frame;
};

struct push_part {
	uint64_t unix_ns, duration_ns, sample_ns;
	struct tally rows; /* merged, so those of one profile are together */
	struct resource *resources;
	size_t resource_count, resource_capacity;
	struct interner endpoints;
	struct export_frame *frames; /* no two are equal, and nor are two nodes */
	size_t frame_count, frame_capacity;
	struct part_node *nodes;
	size_t node_count, node_capacity;
};

/* Rows that go in one request. */
struct row_range {
	size_t from, to;
};

/*
 * Past the limit, the coldest endpoints count as "(other)", and then whole resources do. Nothing is
 * left out. The part does not point into the arguments.
 */
struct push_part push_part__of(const struct profile *profile, const struct resource *given,
			       bool is_for_otlp, struct series_limit *limit);
/* It suits __cleanup(). */
void push_part__free(struct push_part *part);

/* Where the rows that share the first one's resource and type end, at the latest with the range. */
size_t push_part__end_of_profile(const struct push_part *part, struct row_range range);
uint64_t push_part__cpu_samples(const struct push_part *part, struct row_range range);
/* What the type's sampling stands for, in the unit of its period. */
int64_t push_part__period(const struct push_part *part, const struct profile_type *type);
