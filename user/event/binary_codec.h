/* Events as binary records: for each its size, and then its number and fields as varints. */
#pragma once

#include "event/event.h"
#include "event/listener.h"
#include "util/buffer.h"
#include "util/error.h"

/* Raised only for a change that an older reader would misread. New events and fields are not. */
#define RECORDING_FORMAT_VERSION 1

/* As a binary record, without its size prefix. */
#define MAX_EVENT_SIZE ((size_t)256 * 1024)

enum decoded {
	DECODED_EVENT,
	DECODED_EXTRA_FIELDS, /* the event, without fields that this version does not know */
	DECODED_UNKNOWN_KIND,
	DECODED_CUT, /* the input stops in the middle of an event */
	DECODED_INVALID,
};

/* The size that MAX_EVENT_SIZE limits. */
size_t binary_event__size(const struct event *event);
void binary_event__encode(const struct event *event, struct buffer *out);
/* Takes one record from the front of `input`. The event's texts point into it. */
enum decoded binary_event__decode(struct text *input, struct event *event);

/* Returns 0 if this rbloupe can read a recording of that format version. */
int recording_version__check(uint64_t version, struct error *error);

/* An event buffer is a recording in memory: records, with no header and no blocks. */

/* Appends each event to `events`, which must outlive it. */
struct listener event_buffer__recorder(struct buffer *events);

/* Takes the next event from the front of `events`, into which its texts point. False at the end. */
bool event_buffer__next(struct text *events, struct event *event);

void event_buffer__play(struct text events, const struct listeners *listeners);
