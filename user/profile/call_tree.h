/*
 * Walks weighted stacks as one tree, in which siblings with the same key are merged and come in
 * the order of their keys. It neither recurses nor stores the merged tree.
 */
#pragma once

#include "profile/model.h"

/* What a weight is of: an enum place, or one of these. */
enum {
	SHARE_WAITING = PLACE_COUNT, /* added in nanoseconds, and visited in the unit of samples */
	SHARE_EXITS,		     /* and any other measure that is no time */
	SHARE_COUNT,
};

static inline uint32_t counted__share(const struct counted *key)
{
	if (key->type == COUNTED_SAMPLES)
		return key->kind;
	return count_type__is_wait(key->type) ? SHARE_WAITING : SHARE_EXITS;
}

/* Turns waits into whole samples, so that any run of them is within one sample of the truth. */
struct wait_rounding {
	uint64_t rate_hz, ns, samples;
};

uint64_t wait_rounding__next(struct wait_rounding *rounding, uint64_t ns);

struct tree_node {
	uint32_t key;
	uint32_t depth; /* 0 for the root */
	uint64_t self;
	/* These take in the callees, and are ready when the node is left. */
	uint64_t total;
	uint64_t shares[SHARE_COUNT];
};

struct tree_visitor {
	void (*enter)(void *context, const struct tree_node *node);
	void (*leave)(void *context, const struct tree_node *node);
	void *context;
};

struct call_tree;

/* Borrows the profile, and `frame_keys`, which has the key of each frame as a caller. */
struct call_tree *call_tree__new(const struct profile *profile, const uint32_t *frame_keys);
void call_tree__free(struct call_tree *tree);

/* Adds weight to the node `key` on top of the stack `caller`. */
void call_tree__add(struct call_tree *tree, uint32_t caller, uint32_t key, uint32_t share,
		    uint64_t weight);

/* Visits what was added since the last walk, under a root with this key. */
void call_tree__walk(struct call_tree *tree, uint32_t root_key, const struct tree_visitor *visitor);
