#include "report/stacks.h"

#include <stdlib.h>

#include "profile/names.h"
#include "util/escape.h"

#define NO_KEY UINT32_MAX

/* A text in one of its roles. Its place in the sorted array is its key. */
struct spelling {
	struct stack_label label;
	char end; /* what follows the text on a line */
	uint32_t slot;
};

static void add_spelling(struct stacks *stacks, struct stack_label label, char end)
{
	struct spelling spelling = { label, end, (uint32_t)stacks->key_count };

	ARRAY_PUSH(stacks->spellings, stacks->key_count, stacks->key_capacity, spelling);
}

/* At the end of a line, flamegraph.pl and inferno would take " 2" for the first of two counts. */
static void escape_last_number(struct buffer *text)
{
	const char *space = strrchr(buffer__string(text), ' ');
	__cleanup(cleanup_free) char *number = NULL;

	if (!space || !space[1] || space[1 + strspn(space + 1, "0123456789.")])
		return;
	number = xstrdup(space + 1);
	buffer__truncate(text, (size_t)(space - text->bytes));
	buffer__printf(text, "\\x20%s", number);
}

/* Frees `raw`, and returns its slot as a leaf. With `as_lines`, a caller has the next slot. */
static uint32_t add_text(struct stacks *stacks, char *raw, const struct frame *frame)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	size_t known = stacks->texts.count;
	struct stack_label label = { .frame = frame };
	uint32_t number;

	for (const char *rest = raw; *rest;) {
		size_t length = strcspn(rest, stacks->as_lines ? ";" : "");

		escape__printable(&text, rest, length);
		rest += length;
		if (*rest) {
			buffer__add(&text, "\\x3B");
			rest++;
		}
	}
	free(raw);
	if (stacks->as_lines)
		escape_last_number(&text);
	number = interner__add_string(&stacks->texts, buffer__string(&text));
	label.text = interner__at(&stacks->texts, number);
	if (number == known) {
		add_spelling(stacks, label, '\0');
		if (stacks->as_lines)
			add_spelling(stacks, label, ';');
	}
	return stacks->as_lines ? 2 * number : number;
}

static void pick_counts(struct stacks *stacks, enum measure_id id)
{
	const struct profile *profile = stacks->profile;
	__cleanup(process_list__free) struct process_list processes = profile__processes(profile);
	__cleanup(measurement__free) struct measurement all =
		measurement__of(id, profile, &processes);

	for (size_t process = 0; process < profile->process_count; process++)
		for (size_t i = 0; i < profile->processes[process].count_count; i++) {
			const struct count *count = &profile->processes[process].counts[i];

			if (measure__takes(all.measure, &count->key))
				ARRAY_PUSH(stacks->picked, stacks->picked_count,
					   stacks->picked_capacity,
					   (struct picked_count){ count,
								  measurement__amount(&all, count),
								  NO_KEY, NO_KEY });
		}
}

static bool has_several_processes(const struct stacks *stacks)
{
	const struct picked_count *first = stacks->picked;

	return first &&
	       profile__process_of(stacks->profile, first->count->key.thread) !=
		       profile__process_of(stacks->profile,
					   first[stacks->picked_count - 1].count->key.thread);
}

static void add_groups(struct stacks *stacks, const struct label *label)
{
	__cleanup(number_map__free) struct number_map slots = { 0 };

	for (size_t i = 0; i < stacks->picked_count; i++) {
		const struct counted *key = &stacks->picked[i].count->key;
		uint64_t value = label->value(key);

		if (!number_map__get(&slots, value)) {
			__cleanup(cleanup_free) char *text =
				label__text(label, stacks->profile, key);

			number_map__set(&slots, value,
					1 + add_text(stacks, xasprintf("[%s]", text), NULL));
		}
		stacks->picked[i].group_key = number_map__get(&slots, value) - 1 + stacks->as_lines;
	}
}

static void add_leaves(struct stacks *stacks, const struct measure *measure)
{
	for (size_t i = 0; i < stacks->picked_count; i++) {
		const char *leaf =
			measure->leaf(stacks->profile, stacks->picked[i].count->key.leaf);

		stacks->picked[i].leaf_key = add_text(stacks, xasprintf("[%s]", leaf), NULL);
	}
}

static int by_text(const void *left, const void *right)
{
	const struct spelling *a = left, *b = right;
	const char *x = a->label.text, *y = b->label.text;

	while (*x && *x == *y) {
		x++;
		y++;
	}
	return (unsigned char)(*x ? *x : a->end) - (unsigned char)(*y ? *y : b->end);
}

static void sort_texts(struct stacks *stacks)
{
	__cleanup(cleanup_free) uint32_t *keys = xcalloc(stacks->key_count, sizeof(*keys));

	if (!stacks->spellings)
		return;
	SORT(stacks->spellings, stacks->key_count, by_text);
	for (size_t i = 0; i < stacks->key_count; i++)
		keys[stacks->spellings[i].slot] = (uint32_t)i;
	for (size_t i = 0; i < stacks->profile->frame_count; i++) {
		stacks->caller_keys[i] = keys[stacks->caller_keys[i]];
		stacks->leaf_keys[i] = keys[stacks->leaf_keys[i]];
	}
	for (size_t i = 0; i < stacks->picked_count; i++) {
		struct picked_count *picked = &stacks->picked[i];

		picked->group_key = picked->group_key == NO_KEY ? NO_KEY : keys[picked->group_key];
		picked->leaf_key = picked->leaf_key == NO_KEY ? NO_KEY : keys[picked->leaf_key];
	}
}

struct stacks *stacks__new(const struct profile *profile, const struct report_options *options,
			   bool as_lines)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));
	enum label_id group_by;

	stacks->profile = profile;
	stacks->as_lines = as_lines;
	stacks->caller_keys = xcalloc(profile->frame_count, sizeof(uint32_t));
	stacks->leaf_keys = xcalloc(profile->frame_count, sizeof(uint32_t));
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];

		stacks->leaf_keys[i] = add_text(stacks, names__frame(profile, frame), frame);
		stacks->caller_keys[i] = stacks->leaf_keys[i] + as_lines;
	}
	pick_counts(stacks, options->source);
	group_by = options->group_by ?: has_several_processes(stacks) ? LABEL_PROCESS : LABEL_NONE;
	if (group_by != LABEL_NONE)
		add_groups(stacks, &labels[group_by]);
	if (measures[options->source].leaf)
		add_leaves(stacks, &measures[options->source]);
	sort_texts(stacks);
	return stacks;
}

void stacks__free(struct stacks *stacks)
{
	interner__free(&stacks->texts);
	free(stacks->spellings);
	free(stacks->caller_keys);
	free(stacks->leaf_keys);
	free(stacks->picked);
	free(stacks);
}

static int by_group(const void *left, const void *right)
{
	const struct picked_count *a = left, *b = right;

	return COMPARE(a->group_key, b->group_key);
}

void stacks__walk(struct stacks *stacks, const struct tree_visitor *visitor)
{
	struct call_tree *tree = call_tree__new(stacks->profile, stacks->caller_keys);

	SORT(stacks->picked, stacks->picked_count, by_group);
	for (size_t i = 0; i < stacks->picked_count; i++) {
		const struct picked_count *picked = &stacks->picked[i];
		const struct counted *key = &picked->count->key;
		uint32_t shown = profile__shown(stacks->profile, key->stack);
		const struct stack *stack = &stacks->profile->stacks[shown];
		bool has_leaf = picked->leaf_key != NO_KEY;

		call_tree__add(tree, has_leaf ? shown : stack->caller,
			       has_leaf ? picked->leaf_key : stacks->leaf_keys[stack->frame],
			       counted__share(key), picked->amount);
		if (i + 1 == stacks->picked_count || picked[1].group_key != picked->group_key)
			call_tree__walk(tree, picked->group_key, visitor);
	}
	call_tree__free(tree);
}

struct stack_label stacks__label(const struct stacks *stacks, uint32_t key)
{
	return key == NO_KEY ? (struct stack_label){ 0 } : stacks->spellings[key].label;
}
