/* Takes the ring buffer's records to the modules that they are for, and to the features. */
#pragma once

#include "trace/processes/discovery.h"

/* Start it with the first three set, and an `epoll` of -1. */
struct ring {
	const struct trace *trace;
	struct admission *admission;
	struct discovery *discovery;
	struct ring_buffer *records;
	int epoll; /* readable from a record that was sent with a wake-up, until it is waited on */
};

/* The ring must be closed even if this fails. */
int ring__open(struct ring *ring, struct error *error);
void ring__close(struct ring *ring);
