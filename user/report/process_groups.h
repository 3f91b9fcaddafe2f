/* The groups of processes that --group-by gives a report each, the most important first. */
#pragma once

#include "profile/label.h"

struct process_group {
	char *name;
	struct process_list members;
	size_t capacity; /* of that list */
	size_t position; /* of its first member in the recording */
	uint64_t samples;
	bool has_busy_jit;
};

struct process_groups {
	struct process_group *items;
	size_t count;
};

/*
 * Each process is a group of its own unless `group_by` merges some. Those whose JIT was at work
 * come first, and then the busier ones.
 */
struct process_groups process_groups__of(const struct profile *profile, enum label_id group_by);
/* It suits __cleanup(). */
void process_groups__free(struct process_groups *groups);
