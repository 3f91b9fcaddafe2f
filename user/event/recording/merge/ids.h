/* The ids of a merge, in which equal strings, frames, stacks and threads are defined once. */
#pragma once

#include "event/listener.h"
#include "event/schema.h"
#include "util/buffer.h"
#include "util/interner.h"
#include "util/number_map.h"

struct merge_ids {
	const struct listeners *out;
	uint32_t last[ID_ROLE_COUNT];
	struct interner contents[ID_ROLE_COUNT];
	struct buffer scratch;
};

/* From one input's ids and times to the merge's. A zeroed struct is empty. */
struct merge_numbering {
	struct number_map ids[ID_ROLE_COUNT];
	uint64_t offset_ns;
	uint64_t faults; /* events with an id that is missing, or defined twice */
};

/*
 * Rewrites an event's times and the ids that it refers to; a missing frame or stack gets a
 * placeholder. Returns whether the event is still to be emitted: a definition is emitted here, if
 * it is new. A process keeps its own id, for the caller to give it one.
 */
bool merge_ids__rewrite(struct merge_ids *ids, struct merge_numbering *numbering,
			struct event *event);

void merge_ids__free(struct merge_ids *ids);
/* Leaves it empty. */
void merge_numbering__free(struct merge_numbering *numbering);
