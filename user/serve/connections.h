/*
 * Bounds how many connections there are, and how long each lives, which libevent 2.1 does not. When
 * they are all taken, the one that has been idle for longest gives way to a new one.
 */
#pragma once

#include <event2/http.h>

#include "util/common.h"

#define MAX_CONNECTIONS 256
/* Room for those that are accepted in one go, before any has given way. */
#define MAX_DESCRIPTORS 1024

struct connections;

/* The caller frees it, after `http`. */
struct connections *connections__new(struct evhttp *http);

/* The socket that a request came through, or -1. */
int connections__fd_of(struct evhttp_request *request);

/* Gives a request's connection this much longer to live. If it is `busy`, it does not give way. */
void connections__extend(struct connections *connections, struct evhttp_request *request,
			 uint64_t ns, bool busy);

/* Ends those whose time is up. */
void connections__sweep(struct connections *connections);

/* Whether the client has closed its end, which it may do and still be reading. */
bool connections__has_hung_up(struct evhttp_request *request);
