/* The last minutes of a run, as the events of its parts. */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

/* Times are on a clock of their own, which stands still for a part that never arrived. */
struct recent_part {
	struct buffer events;
	uint64_t from_ns, until_ns;
};

/* Set the first two, and zero the rest. */
struct recent_parts {
	uint64_t keep_ns;
	size_t most_bytes; /* beside the newest part */

	struct recent_part *parts; /* oldest first */
	size_t count, capacity;
	uint64_t now_ns;
	bool is_open;	      /* the newest part has no end yet */
	bool is_at_rest;      /* it stops after a whole drain */
	struct event_end end; /* that it would have now */
};

struct listener recent_parts__listener(struct recent_parts *recent);
void recent_parts__free(struct recent_parts *recent);

/* A part as a whole recording, though it be the one that is still growing. */
void recent_parts__play(const struct recent_parts *recent, size_t index,
			const struct listeners *listeners);
