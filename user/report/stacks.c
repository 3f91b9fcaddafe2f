#include "report/stacks.h"

#include <stdlib.h>

#include "analysis/exits/side_exits.h"
#include "profile/names.h"
#include "util/escape.h"

#define NO_KEY UINT32_MAX

/* A text in one of its roles. Its place in the sorted array is its key. */
struct spelling {
	struct stack_label label;
	char end; /* what follows the text on a line */
	uint32_t slot;
};

struct stacks {
	const struct profile *profile;
	enum measure_id source;
	enum label_id group_by;
	bool as_lines;
	struct interner texts;
	struct spelling *spellings;
	size_t spelling_count, spelling_capacity;
	/* Each holds slots while texts are added, and keys once they are sorted. */
	uint32_t *caller_keys, *leaf_keys; /* by frame */
	uint32_t *insn_keys;		   /* by name */
	uint32_t *group_keys;		   /* by thread */
};

static bool is_picked(const struct stacks *stacks, const struct count *count)
{
	if (stacks->source == MEASURE_SIDE_EXITS)
		return count->key.type == COUNTED_EXITS && count->key.kind == EXIT_KIND_SIDE;
	return count->key.type == COUNTED_SAMPLES ||
	       (count->key.type == COUNTED_WAITS && stacks->source == MEASURE_WALL);
}

static bool has_stacks(const struct stacks *stacks, const struct process *process)
{
	for (size_t i = 0; i < process->count_count; i++)
		if (is_picked(stacks, &process->counts[i]))
			return true;
	return false;
}

static enum label_id default_group(const struct stacks *stacks)
{
	size_t count = 0;

	for (size_t i = 0; i < stacks->profile->process_count; i++)
		count += has_stacks(stacks, &stacks->profile->processes[i]);
	return count > 1 ? LABEL_PROCESS : LABEL_NONE;
}

static void add_spelling(struct stacks *stacks, struct stack_label label, char end)
{
	struct spelling spelling = { label, end, (uint32_t)stacks->spelling_count };

	ARRAY_PUSH(stacks->spellings, stacks->spelling_count, stacks->spelling_capacity, spelling);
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

/* Frees `raw`, and returns its slot as a leaf. With `as_lines`, the next is its slot as a caller.
 */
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

static uint32_t add_group(struct stacks *stacks, const struct thread *thread)
{
	const struct profile *profile = stacks->profile;
	const struct process *process = &profile->processes[thread->process];
	__cleanup(cleanup_free) char *name = NULL;

	if (stacks->group_by == LABEL_THREAD)
		name = names__thread(profile, thread);
	else if (stacks->group_by == LABEL_CONTAINER)
		name = names__container_group(profile, process);
	else if (stacks->group_by == LABEL_HOST)
		name = names__host_group(profile, process);
	else if (stacks->group_by == LABEL_PROCESS)
		name = names__process(profile, process);
	else
		return NO_KEY;
	return add_text(stacks, xasprintf("[%s]", name), NULL) + stacks->as_lines;
}

static void add_insns(struct stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);

	for (size_t i = 0; i < profile->names.count; i++)
		stacks->insn_keys[i] = NO_KEY;
	FOR_EACH_COUNT(count, &all, COUNTED_EXITS) {
		uint32_t insn = count->key.insn;

		if (stacks->insn_keys[insn] == NO_KEY)
			stacks->insn_keys[insn] = add_text(
				stacks, xasprintf("[%s]", names__insn(profile, insn)), NULL);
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

static void slots_to_keys(uint32_t *slots, size_t count, const uint32_t *keys)
{
	for (size_t i = 0; i < count; i++)
		if (slots[i] != NO_KEY)
			slots[i] = keys[slots[i]];
}

static void sort_texts(struct stacks *stacks)
{
	const struct profile *profile = stacks->profile;
	__cleanup(cleanup_free) uint32_t *keys = xcalloc(stacks->spelling_count, sizeof(*keys));

	if (!stacks->spellings)
		return;
	qsort(stacks->spellings, stacks->spelling_count, sizeof(*stacks->spellings), by_text);
	for (size_t i = 0; i < stacks->spelling_count; i++)
		keys[stacks->spellings[i].slot] = (uint32_t)i;
	slots_to_keys(stacks->caller_keys, profile->frame_count, keys);
	slots_to_keys(stacks->leaf_keys, profile->frame_count, keys);
	slots_to_keys(stacks->insn_keys, profile->names.count, keys);
	slots_to_keys(stacks->group_keys, profile->thread_count, keys);
}

struct stacks *stacks__new(const struct profile *profile, const struct report_options *options,
			   bool as_lines)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));

	stacks->profile = profile;
	stacks->source = options->source;
	stacks->group_by =
		options->group_by == LABEL_DEFAULT ? default_group(stacks) : options->group_by;
	stacks->as_lines = as_lines;
	stacks->caller_keys = xcalloc(profile->frame_count, sizeof(uint32_t));
	stacks->leaf_keys = xcalloc(profile->frame_count, sizeof(uint32_t));
	stacks->insn_keys = xcalloc(profile->names.count, sizeof(uint32_t));
	stacks->group_keys = xcalloc(profile->thread_count, sizeof(uint32_t));
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];

		stacks->leaf_keys[i] = add_text(stacks, names__frame(profile, frame), frame);
		stacks->caller_keys[i] = stacks->leaf_keys[i] + as_lines;
	}
	for (size_t i = 0; i < profile->thread_count; i++)
		stacks->group_keys[i] = add_group(stacks, &profile->threads[i]);
	add_insns(stacks);
	sort_texts(stacks);
	return stacks;
}

void stacks__free(struct stacks *stacks)
{
	if (!stacks)
		return;
	interner__free(&stacks->texts);
	free(stacks->spellings);
	free(stacks->caller_keys);
	free(stacks->leaf_keys);
	free(stacks->insn_keys);
	free(stacks->group_keys);
	free(stacks);
}

static void add_to_tree(const struct stacks *stacks, struct call_tree *tree,
			const struct exit_count *exits, const struct count *count)
{
	const struct count_key *key = &count->key;
	const struct stack *stack = &stacks->profile->stacks[key->stack];

	if (key->type == COUNTED_EXITS)
		call_tree__add(tree, key->stack, stacks->insn_keys[key->insn], SHARE_EXITS,
			       side_exits__amount(stacks->profile, exits, count));
	else
		call_tree__add(tree, stack->caller, stacks->leaf_keys[stack->frame],
			       key->type == COUNTED_WAITS ? SHARE_WAITING : key->kind,
			       count->amount);
}

void stacks__walk(const struct stacks *stacks, const struct tree_visitor *visitor)
{
	const struct profile *profile = stacks->profile;
	struct call_tree *tree = call_tree__new(profile, stacks->caller_keys);
	__cleanup(tally__free) struct tally picked = { 0 };
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);

	for (size_t process = 0; process < profile->process_count; process++) {
		const struct count *counts = profile->processes[process].counts;

		for (size_t i = 0; i < profile->processes[process].count_count; i++)
			if (is_picked(stacks, &counts[i]))
				TALLY_ADD(&picked, 1, stacks->group_keys[counts[i].key.thread],
					  process, i);
	}
	tally__merge(&picked);
	for (size_t i = 0; i < picked.count; i++) {
		const uint64_t *key = picked.rows[i].key;

		add_to_tree(stacks, tree, &exits, &profile->processes[key[1]].counts[key[2]]);
		if (i + 1 == picked.count || picked.rows[i + 1].key[0] != key[0])
			call_tree__walk(tree, (uint32_t)key[0], visitor);
	}
	call_tree__free(tree);
}

void stacks__each_count(const struct stacks *stacks,
			void (*visit)(void *context, const struct picked_count *picked),
			void *context)
{
	const struct profile *profile = stacks->profile;
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);

	for (size_t process = 0; process < profile->process_count; process++) {
		for (size_t i = 0; i < profile->processes[process].count_count; i++) {
			const struct count *count = &profile->processes[process].counts[i];
			struct picked_count picked = { count, count->amount,
						       stacks->group_keys[count->key.thread],
						       NO_KEY };

			if (!is_picked(stacks, count))
				continue;
			if (count->key.type == COUNTED_EXITS) {
				picked.amount = side_exits__amount(profile, &exits, count);
				picked.insn_key = stacks->insn_keys[count->key.insn];
			}
			visit(context, &picked);
		}
	}
}

uint32_t stacks__frame_key(const struct stacks *stacks, uint32_t frame)
{
	return stacks->leaf_keys[frame];
}

size_t stacks__key_count(const struct stacks *stacks)
{
	return stacks->spelling_count;
}

struct stack_label stacks__label(const struct stacks *stacks, uint32_t key)
{
	return key == NO_KEY ? (struct stack_label){ 0 } : stacks->spellings[key].label;
}
