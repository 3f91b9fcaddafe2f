#include "serve/recent_parts.h"

#include <stdlib.h>

#include "event/binary_codec.h"
#include "event/event_buffer.h"

static void drop_old_parts(struct reel *reel)
{
	size_t bytes = 0, first = reel->count - 1;

	for (; first > 0; first--) {
		const struct recent_part *part = &reel->parts[first - 1];

		bytes += part->tape.length;
		if (bytes > reel->most_bytes || reel->now_ns - part->until_ns > reel->keep_ns)
			break;
	}
	for (size_t i = 0; i < first; i++)
		buffer__free(&reel->parts[i].tape);
	reel->count -= first;
	memmove(reel->parts, reel->parts + first, reel->count * sizeof(*reel->parts));
}

static void on_event(void *context, const struct event *event)
{
	struct reel *reel = context;
	struct recent_part *part;

	if (event->kind == EVENT_start) {
		ARRAY_PUSH(
			reel->parts, reel->count, reel->capacity,
			(struct recent_part){ .from_ns = reel->now_ns, .until_ns = reel->now_ns });
		reel->is_open = true;
		reel->end = (struct event_end){ 0 };
		drop_old_parts(reel);
	}
	if (!reel->is_open || event->kind == EVENT_upkeep)
		return;
	part = &reel->parts[reel->count - 1];
	binary_event__encode(event, &part->tape);
	reel->is_open = event->kind != EVENT_end;
	reel->is_at_rest = event->kind == EVENT_cost;
	if (event->kind == EVENT_clock)
		reel->now_ns = part->until_ns = part->from_ns + event->clock.elapsed_ns;
	if (event->kind != EVENT_cost)
		return;
	reel->end.user_cpu_ns = event->cost.user_cpu_ns;
	reel->end.bpf_cpu_ns = event->cost.bpf_cpu_ns;
	reel->end.trap_ns = event->cost.trap_ns;
	reel->end.has_traps = event->cost.has_traps;
	if (event->cost.rss_bytes > reel->end.max_rss_bytes)
		reel->end.max_rss_bytes = event->cost.rss_bytes;
}

struct listener recent_parts__listener(struct reel *reel)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, reel };
}

void recent_parts__free(struct reel *reel)
{
	for (size_t i = 0; i < reel->count; i++)
		buffer__free(&reel->parts[i].tape);
	free(reel->parts);
}

void recent_parts__play(const struct reel *reel, size_t index, const struct listeners *listeners)
{
	const struct buffer *tape = &reel->parts[index].tape;

	event_buffer__play((struct text){ tape->bytes, tape->length }, listeners);
	if (index + 1 == reel->count && reel->is_open && reel->is_at_rest)
		listeners__emit(listeners, &(struct event){ .kind = EVENT_end, .end = reel->end });
}
