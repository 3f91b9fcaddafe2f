#include "serve/event_pipe.h"

#include <errno.h>
#include <unistd.h>

#include "event/binary_codec.h"
#include "event/event_buffer.h"

#define READ_BYTES (256 << 10)

static void on_event(void *context, const struct event *event)
{
	struct feed *feed = context;
	bool is_full = feed->unsent.length - feed->sent > feed->most;

	if (event->kind == EVENT_start)
		feed->dropping = false;
	feed->dropped_parts += is_full && !feed->dropping;
	feed->dropping |= is_full;
	if (feed->dropping)
		return;
	binary_event__encode(event, &feed->unsent);
	feed->in_batch = true;
}

struct listener feed__listener(struct feed *feed)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, feed };
}

static void drop_front(struct buffer *buffer, size_t length)
{
	if (!length)
		return;
	memmove(buffer->bytes, buffer->bytes + length, buffer->length - length);
	buffer__truncate(buffer, buffer->length - length);
}

bool feed__send(struct feed *feed, uint64_t unsaved_parts)
{
	struct buffer *unsent = &feed->unsent;

	if (feed->in_batch)
		binary_event__encode(EVENT(upkeep, unsaved_parts, feed->dropped_parts), unsent);
	feed->in_batch = false;
	while (feed->sent < unsent->length) {
		ssize_t written =
			write(feed->fd, unsent->bytes + feed->sent, unsent->length - feed->sent);

		if (written < 0 && errno != EAGAIN)
			return false;
		if (written < 0)
			break;
		feed->sent += written;
	}
	if (feed->sent >= unsent->length / 2) {
		drop_front(unsent, feed->sent);
		feed->sent = 0;
	}
	return true;
}

void feed__close(struct feed *feed)
{
	cleanup_fd(&feed->fd);
	buffer__free(&feed->unsent);
}

bool feed_reader__read(struct feed_reader *reader, int fd, const struct listeners *listeners)
{
	__cleanup(cleanup_free) char *bytes = xreallocarray(NULL, READ_BYTES, 1);
	struct buffer *pending = &reader->pending;
	ssize_t length = read(fd, bytes, READ_BYTES);
	struct event event;
	struct text rest;
	size_t whole = 0;

	if (length <= 0)
		return length < 0 && (errno == EAGAIN || errno == EINTR);
	buffer__append(pending, bytes, length);
	rest = (struct text){ pending->bytes + reader->scanned, pending->length - reader->scanned };
	while (event_buffer__next(&rest, &event)) {
		reader->scanned = pending->length - rest.length;
		if (event.kind == EVENT_upkeep)
			whole = reader->scanned;
	}
	event_buffer__play((struct text){ pending->bytes, whole }, listeners);
	drop_front(pending, whole);
	reader->scanned -= whole;
	return true;
}
