/* For tests of merging: a check that events make one valid recording. It aborts if they do not. */
#pragma once

#include <stdlib.h>

#include "event/listener.h"
#include "event/schema.h"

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
	struct validity *seen = context;
	const struct event_schema *schema = event_schema__by_number(event->kind);
	uint64_t *defined = NULL;

	require((event->kind == EVENT_start) == !seen->events++ && !seen->ended, event,
		"it is out of place");
	seen->ended = event->kind == EVENT_end;
	if (event->kind == EVENT_clock) {
		require(event->clock.elapsed_ns > seen->clock_ns, event, "it does not rise");
		seen->clock_ns = event->clock.elapsed_ns;
	}
	for (const struct field_schema *field = schema->fields; field->name; field++) {
		uint64_t id;

		if (field->role >= ID_ROLE_COUNT)
			continue;
		id = EVENT_FIELD(const event_uint, event, field);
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
