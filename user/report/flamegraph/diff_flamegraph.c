#include "report/flamegraph/diff_flamegraph.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/diff/diff_notes.h"
#include "profile/profile.h"
#include "report/flamegraph/flamegraph.h"
#include "util/number_map.h"

#define SIDE_WEIGHT 1e9
#define NO_NODE UINT32_MAX
/* Of the larger share: from here on a change has the stronger colour. */
#define LARGE_CHANGE 0.5

/* Node 0 is the root. The others are the merged profile's stack ids. */
struct merged_node {
	uint32_t caller, method;
	uint64_t self[SIDE_COUNT], total[SIDE_COUNT];
};

struct merged {
	const struct matching *matching;
	struct profile *profile;
	struct merged_node *nodes;
	size_t count, capacity;
	struct number_map callees;
	size_t first_frame; /* of the profile: the frames from here on are the matching's methods */
	double margin;
	uint32_t path[MAX_PROFILE_DEPTH + 1]; /* the nodes of the box that is being drawn */
};

static uint64_t callee_key(uint32_t caller, uint32_t method)
{
	return ((uint64_t)caller << 32 | method) + 1;
}

static void add_side(struct merged *merged, const struct process_list *all, enum side side)
{
	const struct profile *profile = merged->matching->profiles[side];
	__cleanup(cleanup_free) uint32_t *nodes = xcalloc(profile->stack_count, sizeof(*nodes));

	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		struct merged_node node = {
			.caller = nodes[profile->stacks[i].caller],
			.method = merged->matching->of_frame[side][profile->stacks[i].frame],
		};
		uint64_t key = callee_key(node.caller, node.method);

		nodes[i] = number_map__get(&merged->callees, key);
		if (nodes[i])
			continue;
		nodes[i] = (uint32_t)merged->count;
		number_map__set(&merged->callees, key, nodes[i]);
		ARRAY_PUSH(merged->nodes, merged->count, merged->capacity, node);
	}
	FOR_EACH_COUNT(count, all, COUNTED_SAMPLES)
		merged->nodes[nodes[profile__shown(profile, count->key.stack)]].self[side] +=
			count->amount;
}

static void sum_totals(struct merged *merged)
{
	for (size_t i = merged->count; i-- > 0;) {
		struct merged_node *node = &merged->nodes[i];

		FOR_EACH_SIDE(side) {
			node->total[side] += node->self[side];
			if (i)
				merged->nodes[node->caller].total[side] += node->total[side];
		}
	}
}

static void emit_method(const struct listeners *listeners, const struct matching *matching,
			uint32_t method)
{
	enum side side = matching__naming_side(matching, method);
	const struct frame *frame = matching->methods[method].frames[side];
	const struct profile *profile = matching->profiles[side];
	uint64_t id = method + 1ULL;

	/* It was matched with another, and nothing uses it. */
	frame = frame ?: &profile->frames[MISSING_FRAME];
	listeners__emit(listeners, EVENT(string, .id = 2 * id - 1,
					 .bytes = text__of(profile__name(profile, frame->label))));
	listeners__emit(listeners, EVENT(string, .id = 2 * id,
					 .bytes = text__of(profile__name(profile, frame->path))));
	listeners__emit(listeners, EVENT(frame, .id = id, .kind = frame->kind, .label = 2 * id - 1,
					 .path = 2 * id, .line = frame->first_line));
}

static void make_profile(struct merged *merged)
{
	const struct merged_node *root = &merged->nodes[0];
	struct listeners listeners = { 0 };

	merged->profile = profile__new();
	merged->first_frame = merged->profile->frame_count;
	listeners__add(&listeners, profile__listener(merged->profile));
	listeners__emit(&listeners, EVENT(process, .id = 1));
	listeners__emit(&listeners, EVENT(thread, .id = 1, .process = 1));
	for (uint32_t method = 0; method < merged->matching->count; method++)
		emit_method(&listeners, merged->matching, method);
	for (size_t i = 1; i < merged->count; i++) {
		const struct merged_node *node = &merged->nodes[i];
		double weight = 0;

		FOR_EACH_SIDE(side)
			weight +=
				SIDE_WEIGHT * (double)node->self[side] / (double)root->total[side];
		listeners__emit(&listeners, EVENT(stack, .id = i, .caller = node->caller,
						  .frame = node->method + 1ULL));
		listeners__emit(&listeners,
				EVENT(samples, .thread = 1, .stack = i, .count = llround(weight)));
	}
}

/* NO_NODE if the flamegraph has merged frames that only look alike. */
static uint32_t find_node(struct merged *merged, uint32_t depth, const struct frame *frame)
{
	size_t index = frame ? (size_t)(frame - merged->profile->frames) : 0;
	uint32_t method;

	if (!depth)
		return 0;
	/* Every profile starts with the same placeholders. */
	method = index < merged->first_frame ? merged->matching->of_frame[OLD][index]
					     : (uint32_t)(index - merged->first_frame);
	if (merged->path[depth - 1] == NO_NODE)
		return NO_NODE;
	return number_map__get(&merged->callees, callee_key(merged->path[depth - 1], method))
		       ?: NO_NODE;
}

static const char *paint_box(void *context, uint32_t depth, const struct frame *frame,
			     struct buffer *tooltip)
{
	struct merged *merged = context;
	struct pair pair = { .unit = UNIT_SHARE };
	uint32_t number = merged->path[depth] = find_node(merged, depth, frame);
	double before, after;
	bool large;

	if (number == NO_NODE)
		return "same";
	FOR_EACH_SIDE(side) {
		uint64_t samples = merged->nodes[number].total[side];

		pair.figures[side] =
			figure__share(samples, merged->nodes[0].total[side], merged->margin);
		buffer__printf(tooltip, "%s: %s, %s\n", side == OLD ? "old" : "new",
			       words__percent(pair.figures[side].value, 100, 2).text,
			       words__count(samples, "sample", "samples").text);
	}
	if (!change__is_real(pair__judge(&pair))) {
		buffer__add(tooltip, "within noise");
		return "same";
	}
	before = pair.figures[OLD].value;
	after = pair.figures[NEW].value;
	large = fabs(after - before) >= LARGE_CHANGE * fmax(before, after);
	buffer__printf(tooltip, "%+.1f points", after - before);
	if (after > before)
		return large ? "much-more" : "more";
	return large ? "much-less" : "less";
}

/* How many boxes are tested for a change. One with all of its caller's samples is not. */
static size_t count_tests(const struct merged *merged)
{
	size_t tests = 0;

	for (size_t i = 1; i < merged->count; i++) {
		const struct merged_node *node = &merged->nodes[i],
					 *caller = &merged->nodes[node->caller];

		tests += (node->total[OLD] || node->total[NEW]) &&
			 memcmp(node->total, caller->total, sizeof(node->total)) != 0;
	}
	return tests;
}

void diff_flamegraph__write(const struct comparison *comparison, FILE *out)
{
	static const struct flamegraph_colour legend[] = {
		{ "much-more", "at least doubled" }, { "more", "grew" },
		{ "same", "within noise" },	     { "less", "shrank" },
		{ "much-less", "at least halved" },  { 0 },
	};
	__cleanup(sentences__free) struct sentences notes = diff_notes__of(comparison);
	__cleanup(cleanup_free) char *before = diff_notes__describe(comparison, OLD);
	__cleanup(cleanup_free) char *after = diff_notes__describe(comparison, NEW);
	struct merged *merged = xcalloc(1, sizeof(*merged));
	struct flamegraph_paint paint = {
		.title = "Change in shares of CPU time",
		.subtitles = { before, after,
			       "A box is as wide as the mean of its two shares of the samples, and "
			       "coloured by how its share changed." },
		.legend = legend,
		.caveats = notes.lines,
		.caveat_count = notes.count,
		.box = paint_box,
		.context = merged,
	};

	merged->matching = &comparison->matching;
	ARRAY_PUSH(merged->nodes, merged->count, merged->capacity, (struct merged_node){ 0 });
	FOR_EACH_SIDE(side)
		add_side(merged, &comparison->processes[side], side);
	sum_totals(merged);
	merged->margin = figure__margin(count_tests(merged));
	make_profile(merged);
	flamegraph__write_painted(merged->profile, &paint, out);
	profile__free(merged->profile);
	number_map__free(&merged->callees);
	free(merged->nodes);
	free(merged);
}
