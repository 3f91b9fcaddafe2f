#include "serve/event_pipe.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "event/binary_codec.h"

#define READ_BYTES (256 << 10)
#define FLUSH_MS 1000

static void on_event(void *context, const struct event *event)
{
	struct event_pipe *pipe = context;
	bool is_full = pipe->unsent.length - pipe->sent > pipe->most;

	if (event->kind == EVENT_start)
		pipe->dropping = false;
	pipe->dropped_parts += is_full && !pipe->dropping;
	pipe->dropping |= is_full;
	if (pipe->dropping)
		return;
	binary_event__encode(event, &pipe->unsent);
	pipe->in_batch = true;
}

struct listener event_pipe__listener(struct event_pipe *pipe)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, pipe };
}

static void drop_front(struct buffer *buffer, size_t length)
{
	if (!length)
		return;
	memmove(buffer->bytes, buffer->bytes + length, buffer->length - length);
	buffer__truncate(buffer, buffer->length - length);
}

bool event_pipe__send(struct event_pipe *pipe, uint64_t unsaved_parts)
{
	struct buffer *unsent = &pipe->unsent;

	if (pipe->in_batch)
		binary_event__encode(EVENT(upkeep, unsaved_parts, pipe->dropped_parts), unsent);
	pipe->in_batch = false;
	while (pipe->sent < unsent->length) {
		ssize_t written =
			write(pipe->fd, unsent->bytes + pipe->sent, unsent->length - pipe->sent);

		if (written < 0 && errno != EAGAIN)
			return false;
		if (written < 0)
			break;
		pipe->sent += written;
	}
	if (pipe->sent >= unsent->length / 2) {
		drop_front(unsent, pipe->sent);
		pipe->sent = 0;
	}
	return true;
}

void event_pipe__flush(struct event_pipe *pipe, uint64_t unsaved_parts)
{
	struct pollfd room = { .fd = pipe->fd, .events = POLLOUT };

	while (event_pipe__send(pipe, unsaved_parts) && pipe->sent < pipe->unsent.length &&
	       poll(&room, 1, FLUSH_MS) > 0)
		;
}

void event_pipe__close(struct event_pipe *pipe)
{
	cleanup_fd(&pipe->fd);
	buffer__free(&pipe->unsent);
}

bool event_pipe_reader__read(struct event_pipe_reader *reader, int fd,
			     const struct listeners *listeners)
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
