/* For tests of merging: tapes that EMIT writes to, and their merge as the rig's profile. */
#pragma once

#include "event/event_buffer.h"
#include "event/recording/merge/merge.h"
#include "merge_support.h"
#include "profile/model.h"
#include "report_support.h"

#define MERGE_TEST(test) cmocka_unit_test_teardown(test, reset_tapes)
#define EPOCH_NS (1798192800 * NS_PER_S)
#define MAX_TAPES 1440

static struct {
	struct buffer items[MAX_TAPES];
	char names[MAX_TAPES][16];
	size_t count;
} tapes;

static inline int reset_tapes(void **state)
{
	while (tapes.count)
		buffer__free(&tapes.items[--tapes.count]);
	return reset_rig(state);
}

/* The tapes are named 1.rbl, 2.rbl and so on. `unix_ns` counts from EPOCH_NS. */
#define BEGIN_TAPE(...) begin_tape((struct event_start){ __VA_ARGS__ })

static inline void begin_tape(struct event_start start)
{
	reset_rig(NULL);
	snprintf(tapes.names[tapes.count], sizeof(tapes.names[0]), "%d.rbl", (int)tapes.count + 1);
	listeners__add(&rig.listeners, event_buffer__recorder(&tapes.items[tapes.count++]));
	start.unix_ns += EPOCH_NS;
	start.rate_hz = start.rate_hz ?: 100;
	start.host = start.host.length ? start.host : TEXT("web-1");
	listeners__emit(&rig.listeners, &(struct event){ .kind = EVENT_start, .start = start });
}

/* Merges the tapes from number `first` on, last first. */
static inline int merge_tapes(size_t first)
{
	static struct merge_input inputs[MAX_TAPES];
	static struct validity seen;
	size_t count = 0;

	for (size_t i = tapes.count; i-- > first;)
		inputs[count++] =
			(struct merge_input){ tapes.names[i],
					      { tapes.items[i].bytes, tapes.items[i].length } };
	begin_empty();
	listeners__add(&rig.listeners, validity__listener(&seen));
	return merge__play(inputs, count, &rig.listeners, &rig.error);
}
