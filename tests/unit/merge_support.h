/* For tests of merging: a check that events make one valid recording. It aborts if they do not. */
#pragma once

#include <stdlib.h>

#include "event/field_roles.h"
#include "event/listener.h"

struct validity {
	uint64_t last[ID_ROLE_COUNT];
	uint64_t events, clock_ns;
	bool ended;
};

static inline void require(bool condition, const struct event *event, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "a merged %s event: %s\n", event_schema__by_number(event->kind)->name,
		what);
	abort();
}

static inline void check_validity(void *context, const struct event *event)
{
	static struct field_roles *roles;
	struct validity *seen = context;
	const struct role_fields *fields;
	uint64_t *defined = NULL;

	roles = roles ?: field_roles__new();
	fields = field_roles__of(roles, event->kind);
	require((event->kind == EVENT_start) == !seen->events++ && !seen->ended, event,
		"it is out of place");
	seen->ended = event->kind == EVENT_end;
	if (event->kind == EVENT_clock) {
		require(event->clock.elapsed_ns > seen->clock_ns, event, "it does not rise");
		seen->clock_ns = event->clock.elapsed_ns;
	}
	for (size_t i = 0; i < fields->count; i++) {
		const struct role_field *field = &fields->items[i];
		uint64_t id = EVENT_FIELD(const event_uint, event, field);

		if (field->role == ROLE_TIME)
			continue;
		if (field->defines && id == seen->last[field->role] + 1)
			defined = &seen->last[field->role];
		else
			require(id <= seen->last[field->role] &&
					(!field->defines || field->role == ROLE_LISTING),
				event, "an id is undefined, or defined out of turn");
	}
	if (defined)
		++*defined;
}

static inline struct listener validity__listener(struct validity *seen)
{
	static const struct listener_handlers handlers = { .on_event = check_validity };

	*seen = (struct validity){ 0 };
	return (struct listener){ &handlers, seen };
}
