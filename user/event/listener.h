/* The receivers of events, and the fan-out that feeds them in a live run and in a replay alike. */
#pragma once

#include "event/event.h"

#define AS_LISTENER_HANDLER(name, number) \
	void (*on_##name)(void *context, const struct event_##name *event);

/* Any handler may be NULL. `on_event` gets every event, before its own handler does. */
struct listener_handlers {
	void (*on_event)(void *context, const struct event *event);
	EVENTS(AS_LISTENER_HANDLER)
};

/* Owns neither pointer. */
struct listener {
	const struct listener_handlers *handlers;
	void *context;
};

#define MAX_LISTENERS 8

struct listeners {
	struct listener items[MAX_LISTENERS];
	size_t count;
};

/* A list of one listener, which lives until the end of the block. */
#define ONLY(listener) (&(const struct listeners){ { (listener) }, 1 })

void listeners__add(struct listeners *listeners, struct listener listener);
void listeners__emit(const struct listeners *listeners, const struct event *event);
/* To a listener that stands alone. */
void listener__emit(struct listener listener, const struct event *event);
/* Emits a notice that is about no one process. */
void listeners__notice(const struct listeners *listeners, const char *format, ...) __printf(2, 3);
