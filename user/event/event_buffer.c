#include "event/event_buffer.h"

#include "event/binary_codec.h"

static void on_event(void *context, const struct event *event)
{
	binary_event__encode(event, context);
}

struct listener event_buffer__recorder(struct buffer *events)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, events };
}

bool event_buffer__next(struct text *events, struct event *event)
{
	return events->length && binary_event__decode(events, event) == DECODED_EVENT;
}

void event_buffer__play(struct text events, const struct listeners *listeners)
{
	struct event event;

	while (event_buffer__next(&events, &event))
		listeners__emit(listeners, &event);
}
