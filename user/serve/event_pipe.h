/*
 * The pipe that takes the tracer's events to the server. The tracer never waits for it: when too
 * much is unsent, the rest of that part is dropped. An `upkeep` event ends each batch.
 */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

/* Set `fd`, which must not block, and `most`; zero the rest. */
struct event_pipe {
	int fd;
	size_t most;
	struct buffer unsent;
	size_t sent; /* of that */
	bool in_batch, dropping;
	uint64_t dropped_parts;
};

struct listener event_pipe__listener(struct event_pipe *pipe);
/* Ends the batch, and sends what the pipe takes now. False once the server has gone. */
bool event_pipe__send(struct event_pipe *pipe, uint64_t unsaved_parts);
/* For the end of a run: sends the rest, for as long as the server keeps reading. */
void event_pipe__flush(struct event_pipe *pipe, uint64_t unsaved_parts);
void event_pipe__close(struct event_pipe *pipe);

/* The server's end. A zeroed struct has nothing pending. */
struct event_pipe_reader {
	struct buffer pending;
	size_t scanned;
};

/* Reads once, and emits each batch that is whole. False at the end of the pipe. */
bool event_pipe_reader__read(struct event_pipe_reader *reader, int fd,
			     const struct listeners *listeners);
