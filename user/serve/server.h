/* The HTTP side of `serve`. It knows the trace only by its events. */
#pragma once

#include "event/listener.h"
#include "serve/access/access.h"
#include "serve/push/pusher.h"

struct server_options {
	struct access access;
	bool private_metrics;
	uint64_t keep_ns;
	size_t keep_bytes;
	struct pusher *pusher; /* or NULL; it gets the events too, and must outlive the server */
};

struct server;

/* Takes over `socket`, which is listening. NULL if libevent cannot start. */
struct server *server__new(const struct server_options *options, int socket);
void server__free(struct server *server);

/* Answers requests until the pipe ends. */
void server__run(struct server *server, int pipe);

/* For a caller that brings the events itself: takes them, and does what can be done at once. */
const struct listeners *server__listeners(const struct server *server);
void server__poll(struct server *server);
