/* Takes the parts of one queue, and delivers each to one receiver in as few requests as it may. */
#pragma once

#include "serve/push/push_queue.h"
#include "serve/push/settings/receiver.h"
#include "serve/push/wire/protocol.h"

/* What it points to must outlive the sender. */
struct sender_options {
	const struct protocol *protocol;
	const struct receiver *receiver;
	const struct resource *labels;
	size_t most_series;
	struct push_queue *queue;
};

struct sender;

/* The caller frees it even if this fails. */
int sender__new(struct sender **sender, const struct sender_options *options, struct error *error);
void sender__free(struct sender *sender);

/* Returns once the queue is closed, and is empty or its receiver has failed again. */
void sender__run(struct sender *sender);
