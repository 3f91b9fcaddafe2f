/*
 * The requests for profiles, reports and recordings. Each waits for its time to pass, and is then
 * written by a process of its own, so that the server goes on answering and its memory stays flat.
 */
#pragma once

#include "serve/connections.h"
#include "serve/recent_parts.h"
#include "serve/request.h"

#define MAX_QUEUED_REPORTS 16

struct report_queue;

/* The arguments must outlive it, and it must outlive the answers that it has begun. */
struct report_queue *report_queue__new(const struct recent_parts *recent,
				       struct connections *connections);
/* Ends the writer, and turns the waiting requests away. */
void report_queue__cancel(struct report_queue *queue);
void report_queue__free(struct report_queue *queue);

/* Takes over `asker`, and answers it now or later. */
void report_queue__add(struct report_queue *queue, struct evhttp_request *asker,
		       const struct request *request);

/* Call it when more events have come, a child has ended, or a second has passed. */
void report_queue__advance(struct report_queue *queue);
