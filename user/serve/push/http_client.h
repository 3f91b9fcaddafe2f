/*
 * Posts to one receiver with libcurl. That is loaded only here, since with its 30 libraries it
 * would slow the start of every command, and would run in the process that has privileges.
 */
#pragma once

#include "serve/push/settings/receiver.h"

struct http_client;

struct http_answer {
	int status;		/* 0 if there was no whole answer */
	uint64_t retry_after_s; /* 0 if it does not say */
	bool is_protobuf, is_page, is_too_long;
	struct buffer body; /* or why there was no answer; the caller frees it */
};

/* Call it before any thread starts. The arguments must outlive it, and `headers` ends with NULL. */
int http_client__new(struct http_client **client, const struct receiver *receiver,
		     const char *const *headers, struct error *error);
/* Accepts NULL. */
void http_client__free(struct http_client *client);

/* Waits for up to the receiver's timeout. It follows no redirection. */
struct http_answer http_client__post(struct http_client *client, const struct buffer *body);
