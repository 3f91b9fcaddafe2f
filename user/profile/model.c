#include "profile/model.h"

#include <stdlib.h>

bool profile__is_complete(const struct profile *profile)
{
	return profile->started && profile->ended && !profile->marked_incomplete &&
	       !profile->inconsistencies;
}

struct operands profile__operands(const struct profile *profile, uint64_t index)
{
	struct operands operands = { 0 };

	if (index)
		memcpy(&operands, interner__at(&profile->operands, (uint32_t)index - 1),
		       sizeof(operands));
	return operands;
}

struct process_list profile__processes(const struct profile *profile)
{
	struct process_list list = { xcalloc(profile->process_count, sizeof(*list.items)), 0 };

	for (size_t i = UNKNOWN_PROCESS + 1; i < profile->process_count; i++)
		list.items[list.count++] = &profile->processes[i];
	if (profile->processes[UNKNOWN_PROCESS].count_count ||
	    profile->processes[UNKNOWN_PROCESS].compiles.count)
		list.items[list.count++] = &profile->processes[UNKNOWN_PROCESS];
	return list;
}

void process_list__free(struct process_list *list)
{
	free(list->items);
}

uint64_t process_list__total(const struct process_list *list, enum count_type type)
{
	uint64_t total = 0;

	FOR_EACH_PROCESS(process, list)
		total += process->totals[type];
	return total;
}

uint64_t process_list__samples_in(const struct process_list *list, enum place place)
{
	uint64_t samples = 0;

	FOR_EACH_PROCESS(process, list)
		samples += process->samples[place];
	return samples;
}

uint32_t profile__ruby_stack(const struct profile *profile, uint32_t stack)
{
	while (stack != ROOT_STACK && profile__leaf(profile, stack)->kind != FRAME_RUBY)
		stack = profile->stacks[stack].caller;
	return stack;
}

static int by_count_and_span(const void *left, const void *right)
{
	const struct span_count *a = left, *b = right;

	return COMPARE(a->count, b->count) ?: COMPARE(a->span, b->span);
}

void span_counts__merge(struct span_counts *counts)
{
	struct span_count *items = counts->items;
	size_t kept = 0;

	SORT(items, counts->count, by_count_and_span);
	for (size_t i = 0; i < counts->count; i++) {
		if (kept && by_count_and_span(&items[kept - 1], &items[i]) == 0)
			items[kept - 1].amount += items[i].amount;
		else
			items[kept++] = items[i];
	}
	counts->count = kept;
}
