/* All that pushing needs to know, checked and read while rbloupe still has its privileges. */
#pragma once

#include "serve/push/settings/receiver.h"
#include "serve/push/wire/protocol.h"

enum protocol_id {
	PROTOCOL_OTLP,
	PROTOCOL_PYROSCOPE,
	PROTOCOL_COUNT,
};

extern const struct protocol *const protocols[PROTOCOL_COUNT];

/* Set the labels and the limits, and zero the rest. */
struct push_plan {
	struct resource labels;
	uint64_t queue_bytes;
	int64_t most_series;
	struct receiver receivers[PROTOCOL_COUNT]; /* one without a URL gets nothing */
};

/* Without a URL among the options it does nothing, and reads no variable. */
int push_plan__complete(struct push_plan *plan,
			const struct receiver_options options[PROTOCOL_COUNT], struct error *error);
bool push_plan__is_empty(const struct push_plan *plan);
void push_plan__free(struct push_plan *plan);
