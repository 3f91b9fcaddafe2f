#include "event/event_buffer.h"

#include "event/binary_codec.h"

static void on_event(void *context, const struct event *event)
{
	binary_event__encode(event, context);
}

struct listener event_buffer__recorder(struct buffer *tape)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, tape };
}

bool event_buffer__next(struct text *tape, struct event *event)
{
	return tape->length && binary_event__decode(tape, event) == DECODED_EVENT;
}

void event_buffer__play(struct text tape, const struct listeners *listeners)
{
	struct event event;

	while (event_buffer__next(&tape, &event))
		listeners__emit(listeners, &event);
}
