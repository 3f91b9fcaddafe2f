/* What the readers of both encodings share: a window on the input, and the delivery of events. */
#pragma once

#include "event/binary_codec.h"
#include "event/recording/reader.h"

struct reading {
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
struct text reading__peek(struct reading *reading, size_t wanted);
void reading__consume(struct reading *reading, size_t length);

/* Adds to a finding, which is at the present position. `detail` may be empty. */
void reading__note(const struct reading *reading, struct finding *finding, uint64_t count,
		   const char *detail);

/* Puts the present position before the error's text, and returns `code`. */
int reading__locate(const struct reading *reading, int code, struct error *error);

/*
 * Delivers or counts a result of decoding that is neither cut nor invalid. Fails if the input up to
 * `end`, where the event's block or line ends, is too small for what it has defined.
 */
int reading__deliver(struct reading *reading, enum decoded decoded, const struct event *event,
		     const char *detail, uint64_t end, struct error *error);

int reading__binary(struct reading *reading, struct error *error);
/* Returns -ENOEXEC, and sets no error, if the input does not begin like JSON Lines. */
int reading__json_lines(struct reading *reading, struct error *error);
