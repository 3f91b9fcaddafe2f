/* The server's answers. */
#pragma once

#include <event2/http.h>

#include "util/error.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403

/* Each sends what is in the request's output buffer, and gives the request back to libevent. */
void reply__send(struct evhttp_request *request, int status, const char *content_type);
void reply__text(struct evhttp_request *request, const char *content_type, const char *text);
void reply__error(struct evhttp_request *request, int status, const struct error *error);

void reply__add_header(struct evhttp_request *request, const char *name, const char *value);
