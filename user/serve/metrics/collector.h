/* Turns the events of a run, part after part, into metrics. */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

struct collector;

struct collector *collector__new(void);
void collector__free(struct collector *collector);

/* Any sequence of events is safe. */
struct listener collector__listener(struct collector *collector);

struct server_cost {
	double cpu_s;
	uint64_t rss_bytes;
};

/* In Prometheus's text format. Endpoints are names of code. */
void collector__write(struct collector *collector, struct server_cost server, bool with_endpoints,
		      struct buffer *out);
