/*
 * Takes an event's ids and texts into a profile. They are untrusted: an id that nothing defined
 * gets a placeholder, and counts as an inconsistency.
 */
#pragma once

#include "profile/model.h"

/* The profile's `on_event`: it lets a fault name its event. */
void checked__begin_event(void *context, const struct event *event);

/* Returns the condition, and counts an inconsistency if it is false. */
bool checked__holds(struct profile *profile, bool condition);

void checked__replace_text(char **slot, struct text text);

uint32_t checked__add_name(struct profile *profile, struct text text);

const char *checked__keep_text(struct profile *profile, struct text text);

/* Gives an id its index, unless it is 0 or taken. */
bool checked__define(struct profile *profile, struct id_map *map, uint64_t id, size_t index);

uint32_t checked__resolve(struct profile *profile, const struct id_map *map, uint64_t id,
			  uint32_t placeholder);

uint32_t checked__name(struct profile *profile, uint64_t id);

uint32_t checked__owner(struct profile *profile, uint64_t id);

/* NULL for a missing process: the states of several must not mix in the placeholder. */
struct process *checked__process(struct profile *profile, uint64_t id);

uint32_t checked__operands(struct profile *profile, uint64_t receiver, uint64_t argument,
			   uint64_t call, uint64_t call_traits);
