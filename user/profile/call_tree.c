#include "profile/call_tree.h"

#include <stdlib.h>

/* The lists that hang on a stack. 0 ends a list. */
struct stack_links {
	uint32_t first_callee, next_callee;
	uint32_t first_leaf;
};

struct leaf {
	uint32_t key, share, next;
	uint64_t weight;
};

/* A stack or a leaf that waits for its visit. */
struct item {
	uint32_t key, index;
	bool is_leaf;
};

/* A node on the path from the root, with its children in items[first] and on. */
struct level {
	struct tree_node node;
	size_t first, next;
};

struct call_tree {
	const struct profile *profile;
	const uint32_t *frame_keys;
	struct stack_links *links;
	struct leaf *leaves;
	size_t leaf_count, leaf_capacity;
	struct item *items;
	size_t item_count, item_capacity;
	struct level *levels;
	size_t level_count, level_capacity;
	struct wait_rounding rounding;
};

struct call_tree *call_tree__new(const struct profile *profile, const uint32_t *frame_keys)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));

	tree->profile = profile;
	tree->frame_keys = frame_keys;
	tree->rounding.rate_hz = profile->rate_hz;
	tree->links = xcalloc(profile->stack_count, sizeof(*tree->links));
	ARRAY_PUSH(tree->leaves, tree->leaf_count, tree->leaf_capacity, (struct leaf){ 0 });
	return tree;
}

void call_tree__free(struct call_tree *tree)
{
	free(tree->links);
	free(tree->leaves);
	free(tree->items);
	free(tree->levels);
	free(tree);
}

static bool is_linked(const struct call_tree *tree, uint32_t stack)
{
	return stack == ROOT_STACK || tree->links[stack].first_callee ||
	       tree->links[stack].first_leaf;
}

void call_tree__add(struct call_tree *tree, uint32_t caller, uint32_t key, uint32_t share,
		    uint64_t weight)
{
	struct leaf leaf = { key, share, tree->links[caller].first_leaf, weight };
	bool linked = is_linked(tree, caller);

	tree->links[caller].first_leaf = (uint32_t)tree->leaf_count;
	ARRAY_PUSH(tree->leaves, tree->leaf_count, tree->leaf_capacity, leaf);
	for (uint32_t stack = caller; !linked; stack = caller) {
		caller = tree->profile->stacks[stack].caller;
		linked = is_linked(tree, caller);
		tree->links[stack].next_callee = tree->links[caller].first_callee;
		tree->links[caller].first_callee = stack;
	}
}

/* Queues what hangs on a stack, and unlinks it for the next walk. */
static void expand(struct call_tree *tree, uint32_t stack)
{
	struct stack_links *links = &tree->links[stack];

	for (uint32_t at = links->first_callee; at; at = tree->links[at].next_callee)
		ARRAY_PUSH(tree->items, tree->item_count, tree->item_capacity,
			   (struct item){ tree->frame_keys[tree->profile->stacks[at].frame], at,
					  false });
	for (uint32_t at = links->first_leaf; at; at = tree->leaves[at].next)
		ARRAY_PUSH(tree->items, tree->item_count, tree->item_capacity,
			   (struct item){ tree->leaves[at].key, at, true });
	links->first_callee = links->first_leaf = 0;
}

/* Rounding the running sum, in the order of the walk, keeps every subtree within one sample. */
uint64_t wait_rounding__next(struct wait_rounding *rounding, uint64_t ns)
{
	uint64_t before = rounding->samples, rate = rounding->rate_hz;

	rounding->ns += ns;
	rounding->samples = rounding->ns / NS_PER_S * rate +
			    (rounding->ns % NS_PER_S * rate + NS_PER_S / 2) / NS_PER_S;
	return rounding->samples - before;
}

static int by_key(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return COMPARE(a->key, b->key);
}

/* Enters the node that items[first] to items[end - 1] make up. */
static void enter(struct call_tree *tree, size_t first, size_t end,
		  const struct tree_visitor *visitor)
{
	struct level level = {
		.node = { .key = tree->items[first].key, .depth = (uint32_t)tree->level_count },
		.first = tree->item_count,
		.next = tree->item_count,
	};
	struct tree_node *node = &level.node;

	for (size_t i = first; i < end; i++) {
		uint32_t index = tree->items[i].index;

		if (tree->items[i].is_leaf)
			node->shares[tree->leaves[index].share] += tree->leaves[index].weight;
		else
			expand(tree, index);
	}
	node->shares[SHARE_WAITING] =
		wait_rounding__next(&tree->rounding, node->shares[SHARE_WAITING]);
	for (size_t i = 0; i < SHARE_COUNT; i++)
		node->self += node->shares[i];
	node->total = node->self;
	SORT(tree->items + level.first, tree->item_count - level.first, by_key);
	ARRAY_PUSH(tree->levels, tree->level_count, tree->level_capacity, level);
	visitor->enter(visitor->context, node);
}

static void leave(struct call_tree *tree, const struct tree_visitor *visitor)
{
	const struct level *level = &tree->levels[--tree->level_count];
	struct tree_node *caller;

	visitor->leave(visitor->context, &level->node);
	tree->item_count = level->first;
	if (!tree->level_count)
		return;
	caller = &tree->levels[tree->level_count - 1].node;
	caller->total += level->node.total;
	for (size_t i = 0; i < SHARE_COUNT; i++)
		caller->shares[i] += level->node.shares[i];
}

void call_tree__walk(struct call_tree *tree, uint32_t root_key, const struct tree_visitor *visitor)
{
	tree->item_count = 0;
	ARRAY_PUSH(tree->items, tree->item_count, tree->item_capacity,
		   (struct item){ root_key, ROOT_STACK, false });
	enter(tree, 0, 1, visitor);
	while (tree->level_count) {
		struct level *level = &tree->levels[tree->level_count - 1];
		size_t first = level->next;

		while (level->next < tree->item_count &&
		       tree->items[level->next].key == tree->items[first].key)
			level->next++;
		if (level->next > first)
			enter(tree, first, level->next, visitor);
		else
			leave(tree, visitor);
	}
	tree->leaf_count = 1;
}
