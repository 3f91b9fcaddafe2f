/*
 * The requests for profiles, reports and recordings. Each waits for its time to pass, and is then
 * written by a process of its own, so that the server goes on answering and its memory stays flat.
 */
#pragma once

#include "serve/connections.h"
#include "serve/recent_parts.h"
#include "serve/request.h"

#define MAX_JOBS 16

struct jobs;

/* The arguments must outlive it, and it must outlive the answers that it has begun. */
struct jobs *jobs__new(const struct reel *reel, struct connections *connections);
/* Ends the writer, and turns the waiting requests away. */
void jobs__cancel(struct jobs *jobs);
void jobs__free(struct jobs *jobs);

/* Takes over `asker`, and answers it now or later. */
void jobs__add(struct jobs *jobs, struct evhttp_request *asker, const struct request *request);

/* Call it when the reel has moved on, a child has ended, or a second has passed. */
void jobs__advance(struct jobs *jobs);
