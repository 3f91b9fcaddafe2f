/*
 * Pushes each part of a run as it ends. Each receiver has a queue and a thread of its own, so that
 * it can hold up neither the other nor whoever brings the events.
 */
#pragma once

#include "event/listener.h"
#include "serve/push/push_plan.h"

/* How long the last profiles may take when rbloupe stops. */
#define PUSH_GRACE_NS (5 * NS_PER_S)

struct pusher;

/* The plan must outlive it, and not be empty. After a failure the process should end. */
int pusher__start(struct pusher **started, const struct push_plan *plan, struct error *error);

struct listener pusher__listener(struct pusher *pusher);
/* Appends its metrics, in Prometheus's text format. */
void pusher__write_metrics(const struct pusher *pusher, struct buffer *out);

/*
 * Sends what is left for up to `grace_ns`, says what was not delivered, and frees the pusher. A
 * thread that is still in a request is left to the end of the process, with all that it uses.
 */
void pusher__finish(struct pusher *pusher, uint64_t grace_ns);
