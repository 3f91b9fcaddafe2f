/* A recording in memory: its events as binary records, with no header and no blocks. */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

/* Appends each event to `tape`, which must outlive it. */
struct listener event_buffer__recorder(struct buffer *tape);

/* Takes the next event from the front of `tape`, into which its texts point. False at the end. */
bool event_buffer__next(struct text *tape, struct event *event);

void event_buffer__play(struct text tape, const struct listeners *listeners);
