#include "report/process_groups.h"

#include <stdlib.h>

static void add_member(struct process_group *group, const struct process *process)
{
	ARRAY_PUSH(group->members.items, group->members.count, group->capacity, process);
	group->samples += process->totals[COUNTED_SAMPLES];
	group->has_busy_jit |= process->jit[0] && process->totals[COUNTED_SAMPLES];
}

static int most_important_first(const void *left, const void *right)
{
	const struct process_group *a = left, *b = right;

	return COMPARE(b->has_busy_jit, a->has_busy_jit)
		       ?: COMPARE(b->samples, a->samples)
		       ?: COMPARE(a->position, b->position);
}

struct process_groups process_groups__of(const struct profile *profile, enum label_id group_by)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct process_groups groups = { xcalloc(all.count, sizeof(*groups.items)), 0 };
	const struct label *label = &labels[labels[group_by].of_process ? group_by : LABEL_PROCESS];
	__cleanup(interner__free) struct interner names = { 0 };

	for (size_t i = 0; i < all.count; i++) {
		__cleanup(cleanup_free) char *name = label->of_process(profile, all.items[i]);
		size_t number = label->spans_processes ? interner__add_string(&names, name) : i;

		if (number == groups.count)
			groups.items[groups.count++] =
				(struct process_group){ .name = xstrdup(name), .position = i };
		add_member(&groups.items[number], all.items[i]);
	}
	SORT(groups.items, groups.count, most_important_first);
	return groups;
}

void process_groups__free(struct process_groups *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		free(groups->items[i].name);
		process_list__free(&groups->items[i].members);
	}
	free(groups->items);
}
