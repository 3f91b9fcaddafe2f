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
