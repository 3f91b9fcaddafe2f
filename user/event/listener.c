#include "event/listener.h"

#include <assert.h>
#include <stdarg.h>

void listeners__add(struct listeners *listeners, struct listener listener)
{
	assert(listeners->count < MAX_LISTENERS);
	listeners->items[listeners->count++] = listener;
}

#define AS_DISPATCH(name, number)                                            \
	case EVENT_##name:                                                   \
		if (handlers->on_##name)                                     \
			handlers->on_##name(listener.context, &event->name); \
		break;

void listener__emit(struct listener listener, const struct event *event)
{
	const struct listener_handlers *handlers = listener.handlers;

	if (handlers->on_event)
		handlers->on_event(listener.context, event);
	switch (event->kind) {
		EVENTS(AS_DISPATCH)
	}
}

void listeners__emit(const struct listeners *listeners, const struct event *event)
{
	for (size_t i = 0; i < listeners->count; i++)
		listener__emit(listeners->items[i], event);
}

void listeners__notice(const struct listeners *listeners, const char *format, ...)
{
	__cleanup(cleanup_free) char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	message = xvasprintf(format, arguments);
	va_end(arguments);
	listeners__emit(listeners, EVENT(notice, .message = text__of(message)));
}
