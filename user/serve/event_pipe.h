/*
 * The pipe that takes the tracer's events to the server. The tracer never waits for it: when too
 * much is unsent, the rest of that part is dropped. An `upkeep` event ends each batch.
 */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

/* Set `fd`, which must not block, and `most`; zero the rest. */
struct feed {
	int fd;
	size_t most;
	struct buffer unsent;
	size_t sent; /* of that */
	bool in_batch, dropping;
	uint64_t dropped_parts;
};

struct listener feed__listener(struct feed *feed);
/* Ends the batch, and sends what the pipe takes now. False once the server has gone. */
bool feed__send(struct feed *feed, uint64_t unsaved_parts);
void feed__close(struct feed *feed);

/* The server's end. A zeroed struct has nothing pending. */
struct feed_reader {
	struct buffer pending;
	size_t scanned;
};

/* Reads once, and emits each batch that is whole. False at the end of the feed. */
bool feed_reader__read(struct feed_reader *reader, int fd, const struct listeners *listeners);
