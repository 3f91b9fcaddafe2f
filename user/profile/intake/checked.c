#include "profile/intake/checked.h"

#include <stdlib.h>

#include "util/escape.h"

#define MAX_TEXT_BYTES 4096

void checked__begin_event(void *context, const struct event *event)
{
	struct profile *profile = context;

	profile->events++;
	profile->event = event->kind;
}

static bool is_repeat(const struct fault *fault, const struct fault *earlier)
{
	if (fault->kind != earlier->kind)
		return false;
	if (fault->kind == FAULT_IMPOSSIBLE)
		return fault->event == earlier->event;
	return fault->id == earlier->id && strcmp(fault->noun, earlier->noun) == 0;
}

static void add_fault(struct profile *profile, enum fault_kind kind, const char *noun, uint64_t id)
{
	struct fault fault = { kind, profile->event, profile->events, noun, id };

	profile->inconsistencies++;
	if (profile->fault_count == MAX_FAULTS)
		return;
	for (size_t i = 0; i < profile->fault_count; i++)
		if (is_repeat(&fault, &profile->faults[i]))
			return;
	profile->faults[profile->fault_count++] = fault;
}

bool checked__holds(struct profile *profile, bool condition)
{
	if (!condition)
		add_fault(profile, FAULT_IMPOSSIBLE, "", 0);
	return condition;
}

static char *copy_text(struct text text)
{
	bool cut = text.length > MAX_TEXT_BYTES;
	struct buffer copy = { 0 };

	escape__utf8(&copy, text.bytes, cut ? MAX_TEXT_BYTES : text.length);
	if (cut)
		buffer__add(&copy, "...");
	return buffer__take(&copy);
}

void checked__replace_text(char **slot, struct text text)
{
	free(*slot);
	*slot = copy_text(text);
}

uint32_t checked__add_name(struct profile *profile, struct text text)
{
	__cleanup(cleanup_free) char *copy = copy_text(text);

	return interner__add_string(&profile->names, copy);
}

const char *checked__keep_text(struct profile *profile, struct text text)
{
	return profile__name(profile, checked__add_name(profile, text));
}

bool checked__define(struct profile *profile, struct id_map *map, uint64_t id, size_t index)
{
	uint32_t taken;

	if (!id || id_map__find(map, id, &taken)) {
		add_fault(profile, FAULT_BAD_DEFINITION, map->noun ?: "id", id);
		return false;
	}
	if (!checked__holds(profile, index < UINT32_MAX))
		return false;
	id_map__add(map, id, (uint32_t)index);
	return true;
}

uint32_t checked__resolve(struct profile *profile, const struct id_map *map, uint64_t id,
			  uint32_t placeholder)
{
	uint32_t index = placeholder;

	if (!id_map__find(map, id, &index))
		add_fault(profile, FAULT_MISSING, map->noun ?: "id", id);
	return index;
}

uint32_t checked__name(struct profile *profile, uint64_t id)
{
	return id ? checked__resolve(profile, &profile->name_ids, id, NO_NAME) : NO_NAME;
}

uint32_t checked__owner(struct profile *profile, uint64_t id)
{
	return id ? checked__resolve(profile, &profile->process_ids, id, UNKNOWN_PROCESS)
		  : UNKNOWN_PROCESS;
}

struct process *checked__process(struct profile *profile, uint64_t id)
{
	uint32_t index = checked__resolve(profile, &profile->process_ids, id, UNKNOWN_PROCESS);

	return index == UNKNOWN_PROCESS ? NULL : &profile->processes[index];
}

uint32_t checked__operands(struct profile *profile, uint64_t receiver, uint64_t argument,
			   uint64_t call, uint64_t call_traits)
{
	struct operands operands = { checked__name(profile, receiver),
				     checked__name(profile, argument), checked__name(profile, call),
				     call_traits & (CALL_HAS_SPLAT | CALL_PASSES_BLOCK) };

	return receiver || call ? interner__add(&profile->operands, &operands, sizeof(operands)) + 1
				: 0;
}
