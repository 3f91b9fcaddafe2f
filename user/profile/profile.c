#include "profile/model.h"

#include <stdlib.h>

static void add_placeholder_frame(struct profile *profile, enum frame_kind kind, const char *label)
{
	struct frame frame = {
		.kind = kind,
		.label = interner__add_string(&profile->names, label),
		.method = (uint32_t)profile->frame_count,
	};

	ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, frame);
}

static void add_placeholders(struct profile *profile)
{
	static const struct stack stacks[] = {
		[ROOT_STACK] = { 0 },
		[MISSING_STACK] = { .frame = MISSING_FRAME, .depth = 1, .unreadable = true },
		[NO_STACK] = { .frame = NO_STACK_FRAME, .depth = 1 },
	};
	static const struct process process = {
		.ruby = "",
		.binary = "",
		.container_id = "",
		.container_name = "",
		.pod = "",
		.host = "",
		.jit = "",
	};
	static const struct thread thread = { .name = "", .ractor = "" };

	interner__add_string(&profile->names, "");
	add_placeholder_frame(profile, FRAME_UNKNOWN, "missing from the recording");
	add_placeholder_frame(profile, FRAME_STATE, "no Ruby stack");
	add_placeholder_frame(profile, FRAME_UNKNOWN, "stack cut");
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity,
			   stacks[i]);
	ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity, process);
	ARRAY_PUSH(profile->threads, profile->thread_count, profile->thread_capacity, thread);
}

struct profile *profile__new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->version = profile->host = profile->kernel = "";
	profile->target = profile->exits_mode = "";
	add_placeholders(profile);
	return profile;
}

static void free_process(struct process *process)
{
	free(process->title);
	free(process->counts);
	free(process->track.points);
	free(process->compiles.indexes);
	free(process->counting.reason);
	free(process->readings.counters);
}

static void free_slots(struct slots *slots)
{
	interner__free(&slots->keys);
	free(slots->indexes);
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->process_count; i++)
		free_process(&profile->processes[i]);
	free(profile->frames);
	free(profile->stacks);
	free(profile->processes);
	free(profile->threads);
	free(profile->notices);
	free(profile->failures);
	compile_store__free(&profile->compiles);
	interner__free(&profile->names);
	interner__free(&profile->operands);
	interner__free(&profile->notice_keys);
	id_map__free(&profile->name_ids);
	id_map__free(&profile->frame_ids);
	id_map__free(&profile->stack_ids);
	id_map__free(&profile->process_ids);
	id_map__free(&profile->thread_ids);
	free_slots(&profile->method_slots);
	free_slots(&profile->count_slots);
	free_slots(&profile->counter_slots);
	free_slots(&profile->vm_slots);
	free(profile);
}

void cleanup_profile(struct profile **profile)
{
	profile__free(*profile);
}

void profile__mark_incomplete(struct profile *profile)
{
	profile->marked_incomplete = true;
}

bool profile__is_complete(const struct profile *profile)
{
	return profile->started && profile->ended && !profile->marked_incomplete &&
	       !profile->inconsistencies;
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

uint32_t profile__ruby_stack(const struct profile *profile, uint32_t stack)
{
	while (stack != ROOT_STACK && profile__leaf(profile, stack)->kind != FRAME_RUBY)
		stack = profile->stacks[stack].caller;
	return stack;
}
