/* A recording in memory: its events as binary records, with no header and no blocks. */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

/* Appends each event to `events`, which must outlive it. */
struct listener event_buffer__recorder(struct buffer *events);

/* Takes the next event from the front of `events`, into which its texts point. False at the end. */
bool event_buffer__next(struct text *events, struct event *event);

void event_buffer__play(struct text events, const struct listeners *listeners);
