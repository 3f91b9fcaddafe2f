/* What to do after an answer, and when. It keeps no clock of its own, and sends nothing. */
#pragma once

#include "serve/push/http_client.h"

/* Pyroscope refuses what is over an hour old, and a part may itself be long. */
#define MAX_QUEUED_NS (1800 * NS_PER_S)
#define MAX_BACKOFF_NS (30 * NS_PER_S)
#define MAX_REFUSALS 5
/* For so long after it took a request, a refusal may be about the refused profile alone. */
#define SELECTIVE_NS (120 * NS_PER_S)
#define REFUSED_SLOTS 1024 /* a collision costs tries */

enum retry_step {
	RETRY_DONE,
	RETRY_AGAIN,
	RETRY_SMALLER,
	RETRY_NEVER,
};

/* Set the first two, and zero the rest. */
struct retry {
	const int *statuses; /* after which the protocol tries again; ends with 0 */
	unsigned int seed;
	unsigned int failures; /* in a row */
	unsigned int refusals; /* of the same request */
	uint64_t next_ns;      /* no request goes before this */
	bool was_told;	       /* that time is the receiver's own wish */
	uint64_t taken_ns;
	uint32_t subject; /* a hash of what the next request is about, never 0, which the caller
			     sets */
	uint32_t refused[REFUSED_SLOTS]; /* the subjects that were given up, until one is taken */
};

enum retry_step retry__after(struct retry *retry, const struct http_answer *answer,
			     uint64_t now_ns);
