#include "analysis/methods.h"

#include "profile/call_tree.h"

struct timing {
	struct method_time *times;
	uint32_t *active; /* how often each method is on the current path */
};

static void enter(void *context, const struct tree_node *node)
{
	struct timing *timing = context;

	if (!node->depth)
		return;
	timing->times[node->key].self += node->self;
	timing->active[node->key]++;
}

static void leave(void *context, const struct tree_node *node)
{
	struct timing *timing = context;

	if (node->depth && --timing->active[node->key] == 0)
		timing->times[node->key].total += node->total;
}

struct method_time *methods__times(const struct profile *profile,
				   const struct stack_weights *weights, const uint32_t *keys)
{
	__cleanup(cleanup_free) uint32_t *active = xcalloc(profile->frame_count, sizeof(*active));
	struct timing timing = { xcalloc(profile->frame_count, sizeof(*timing.times)), active };
	__cleanup(cleanup_free) uint32_t *methods = xcalloc(profile->frame_count, sizeof(*methods));
	struct call_tree *tree = call_tree__new(profile, methods);

	for (size_t i = 0; i < profile->frame_count; i++)
		methods[i] = keys ? keys[i] : profile->frames[i].method;
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		if (weights->of_stack[i])
			call_tree__add(tree, profile->stacks[i].caller,
				       methods[profile->stacks[i].frame], 0, weights->of_stack[i]);
	call_tree__walk(tree, 0, &(struct tree_visitor){ enter, leave, &timing });
	call_tree__free(tree);
	return timing.times;
}

struct tally methods__rank(const struct profile *profile, const struct method_time *times,
			   bool by_total)
{
	struct tally methods = { 0 };

	for (size_t i = 0; i < profile->frame_count; i++)
		if (by_total ? times[i].total : times[i].self)
			TALLY_ADD(&methods, by_total ? times[i].total : times[i].self, i);
	tally__rank(&methods);
	return methods;
}

struct tally_row methods__wait_of(const struct profile *profile, const struct count *count)
{
	uint32_t stack = profile__ruby_stack(profile, count->key.stack) ?: NO_STACK;

	return (struct tally_row){ { count->key.kind, profile__leaf(profile, stack)->method },
				   count->amount };
}
