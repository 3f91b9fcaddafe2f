/* Turns the events of a run, part after part, into metrics. */
#pragma once

#include "event/listener.h"
#include "util/buffer.h"

struct meters;

struct meters *meters__new(void);
void meters__free(struct meters *meters);

/* Any sequence of events is safe. */
struct listener meters__listener(struct meters *meters);

struct server_cost {
	double cpu_s;
	uint64_t rss_bytes;
};

/* In Prometheus's text format. */
void meters__write(struct meters *meters, struct server_cost server, struct buffer *out);
