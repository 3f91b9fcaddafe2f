/* One event as a line of JSON. */
#pragma once

#include "event/binary_codec.h"

/* Enough for the largest event with every byte written as \u0000. */
#define MAX_JSON_LINE (8 * MAX_EVENT_SIZE)

/* Appends one line, with its newline. */
void json_event__encode(const struct event *event, struct buffer *out);
/*
 * The event's texts point into `storage`, which is emptied first. For any result but
 * DECODED_EVENT, `error` says what was unknown or wrong.
 */
enum decoded json_event__decode(struct text line, struct event *event, struct buffer *storage,
				struct error *error);
