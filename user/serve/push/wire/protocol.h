/* What a protocol for pushing profiles is: how to write a request, and how to read its answer. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "serve/push/wire/push_part.h"

/* What a request is made of. */
struct push_batch {
	const struct push_part *part;
	struct row_range rows;
	/*
	 * Pyroscope takes profiles of one series and one millisecond for copies, and shows only
	 * one. So each request of a part dates its profiles a millisecond later than the one
	 * before.
	 */
	uint64_t unix_ns;
	bool is_gzipped;
};

/* What the body of an answer says. */
struct remark {
	bool rejects_some; /* though its status is that of success */
	char *message;	   /* or NULL; the caller frees it */
};

struct protocol {
	const char *name; /* of its option, and in metrics */
	const char *path;
	const char *const *headers; /* ends with NULL */
	const int *retried;	    /* statuses; ends with 0 */
	bool is_otlp;
	/* Its receiver keeps some profiles of a request that it refuses, which a retry would
	 * repeat. */
	bool takes_one_profile;
	/* Appends the body, and returns how large its profiles are before compression. */
	size_t (*encode)(const struct push_batch *batch, struct buffer *body);
	/* For a body that is a protocol buffer. It may be NULL. */
	struct remark (*read_answer)(bool is_success, const struct buffer *body);
};

/* For the protocols: appends a message, and returns its size before compression. */
size_t protocol__pack(const ProtobufCMessage *message, bool is_gzipped, struct buffer *out);

#define PROFILE_ID_BYTES 16
/* Makes a random UUID, by which a receiver may tell a retry. */
void protocol__new_id(uint8_t id[PROFILE_ID_BYTES]);
