/* What the readers of both encodings share: a window on the input, and the delivery of events. */
#pragma once

#include "event/binary_codec.h"
#include "event/listener.h"
#include "event/recording/status.h"

struct scanner {
	FILE *stream;
	struct buffer window;
	size_t used;	 /* the part of the window that was consumed */
	uint64_t offset; /* in the input, of the first byte that was not */
	uint64_t line;	 /* the one being read; 0 in a binary recording */
	uint64_t weight; /* of the events so far: see weight.h */
	int failure;	 /* a negative errno from the stream */
	bool ended;	 /* the end event was met, whether or not it was delivered */
	const struct listeners *listeners;
	struct recording_status *status;
};

/* The bytes ahead: at least `wanted`, unless the input ends. They live until the next peek. */
struct text scanner__peek(struct scanner *scanner, size_t wanted);
void scanner__consume(struct scanner *scanner, size_t length);

/* Counts something that was met at the present position. `detail` may be empty. */
void scanner__note(const struct scanner *scanner, struct occurrences *found, uint64_t count,
		   const char *detail);

/* Puts the present position before the error's text, and returns `code`. */
int scanner__locate(const struct scanner *scanner, int code, struct error *error);

/*
 * Delivers or counts a result of decoding that is neither cut nor invalid. Fails if the input up to
 * `end`, where the event's block or line ends, is too small for what it has defined.
 */
int scanner__deliver(struct scanner *scanner, enum decoded decoded, const struct event *event,
		     const char *detail, uint64_t end, struct error *error);
