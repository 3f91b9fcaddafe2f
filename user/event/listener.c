#include "event/listener.h"

#include <assert.h>

void listeners__add(struct listeners *listeners, struct listener listener)
{
	assert(listeners->count < MAX_LISTENERS);
	listeners->items[listeners->count++] = listener;
}

#define AS_DISPATCH(name, number)                                             \
	case EVENT_##name:                                                    \
		if (handlers->on_##name)                                      \
			handlers->on_##name(listener->context, &event->name); \
		break;

static void deliver(const struct listener *listener, const struct event *event)
{
	const struct listener_handlers *handlers = listener->handlers;

	if (handlers->on_event)
		handlers->on_event(listener->context, event);
	switch (event->kind) {
		EVENTS(AS_DISPATCH)
	}
}

void listeners__emit(const struct listeners *listeners, const struct event *event)
{
	for (size_t i = 0; i < listeners->count; i++)
		deliver(&listeners->items[i], event);
}
