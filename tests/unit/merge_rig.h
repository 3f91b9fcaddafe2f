/* For tests of merging: event buffers that EMIT writes to, and their merge as the rig's profile. */
#pragma once

#include "event/binary_codec.h"
#include "event/recording/merge/merge.h"
#include "merge_support.h"
#include "profile/model.h"
#include "report_support.h"

#define MERGE_TEST(test) cmocka_unit_test_teardown(test, reset_inputs)
#define EPOCH_NS (1798192800 * NS_PER_S)
#define MAX_INPUTS 1440

static struct {
	struct buffer items[MAX_INPUTS];
	char names[MAX_INPUTS][16];
	size_t count;
} buffers;

static inline int reset_inputs(void **state)
{
	while (buffers.count)
		buffer__free(&buffers.items[--buffers.count]);
	return reset_rig(state);
}

/* The inputs are named 1.rbl, 2.rbl and so on. `unix_ns` counts from EPOCH_NS. */
#define BEGIN_INPUT(...) begin_input((struct event_start){ __VA_ARGS__ })

static inline void begin_input(struct event_start start)
{
	reset_rig(NULL);
	snprintf(buffers.names[buffers.count], sizeof(buffers.names[0]), "%d.rbl",
		 (int)buffers.count + 1);
	listeners__add(&rig.listeners, event_buffer__recorder(&buffers.items[buffers.count++]));
	start.unix_ns += EPOCH_NS;
	start.rate_hz = start.rate_hz ?: 100;
	start.host = start.host.length ? start.host : TEXT("web-1");
	listeners__emit(&rig.listeners, &(struct event){ .kind = EVENT_start, .start = start });
}

/* Merges the inputs from number `first` on, last first. */
static inline int merge_all(size_t first)
{
	static struct merge_input inputs[MAX_INPUTS];
	static struct validity seen;
	size_t count = 0;

	for (size_t i = buffers.count; i-- > first;)
		inputs[count++] =
			(struct merge_input){ buffers.names[i],
					      { buffers.items[i].bytes, buffers.items[i].length } };
	begin_empty();
	listeners__add(&rig.listeners, validity__listener(&seen));
	return merge__play(inputs, count, &rig.listeners, &rig.error);
}
