#include "serve/recent_parts.h"

#include <stdlib.h>

#include "event/binary_codec.h"

static void drop_old_parts(struct recent_parts *recent)
{
	size_t bytes = 0, first = recent->count - 1;

	for (; first > 0; first--) {
		const struct recent_part *part = &recent->parts[first - 1];

		bytes += part->events.length;
		if (bytes > recent->most_bytes || recent->now_ns - part->until_ns > recent->keep_ns)
			break;
	}
	for (size_t i = 0; i < first; i++)
		buffer__free(&recent->parts[i].events);
	recent->count -= first;
	memmove(recent->parts, recent->parts + first, recent->count * sizeof(*recent->parts));
}

static void on_event(void *context, const struct event *event)
{
	struct recent_parts *recent = context;
	struct recent_part *part;

	if (event->kind == EVENT_start) {
		ARRAY_PUSH(recent->parts, recent->count, recent->capacity,
			   (struct recent_part){ .from_ns = recent->now_ns,
						 .until_ns = recent->now_ns });
		recent->is_open = true;
		recent->end = (struct event_end){ 0 };
		drop_old_parts(recent);
	}
	if (!recent->is_open || event->kind == EVENT_upkeep)
		return;
	part = &recent->parts[recent->count - 1];
	binary_event__encode(event, &part->events);
	recent->is_open = event->kind != EVENT_end;
	recent->is_at_rest = event->kind == EVENT_cost;
	if (event->kind == EVENT_clock)
		recent->now_ns = part->until_ns = part->from_ns + event->clock.elapsed_ns;
	if (event->kind != EVENT_cost)
		return;
	recent->end.user_cpu_ns = event->cost.user_cpu_ns;
	recent->end.bpf_cpu_ns = event->cost.bpf_cpu_ns;
	recent->end.trap_ns = event->cost.trap_ns;
	recent->end.has_traps = event->cost.has_traps;
	if (event->cost.rss_bytes > recent->end.max_rss_bytes)
		recent->end.max_rss_bytes = event->cost.rss_bytes;
}

struct listener recent_parts__listener(struct recent_parts *recent)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, recent };
}

void recent_parts__free(struct recent_parts *recent)
{
	for (size_t i = 0; i < recent->count; i++)
		buffer__free(&recent->parts[i].events);
	free(recent->parts);
}

void recent_parts__play(const struct recent_parts *recent, size_t index,
			const struct listeners *listeners)
{
	const struct buffer *events = &recent->parts[index].events;

	event_buffer__play((struct text){ events->bytes, events->length }, listeners);
	if (index + 1 == recent->count && recent->is_open && recent->is_at_rest)
		listeners__emit(listeners,
				&(struct event){ .kind = EVENT_end, .end = recent->end });
}
