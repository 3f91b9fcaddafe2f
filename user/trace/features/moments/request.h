/* One request or job while it is followed: how long it is known to have lasted, and its moments. */
#pragma once

#include "records/moment.h"
#include "util/common.h"

/* With more, each two become the longer one. */
#define MAX_REQUEST_STEPS 1024

struct followed_request {
	uint64_t identity; /* as in struct request_watch; 0 for none */
	/* It was going on at the middle two. The outer ones are zeroed where they are not known. */
	struct thread_time before, first, last, after;
	uint64_t walked_waits; /* how many waits those that were walked stand for */
	uint64_t waits;	       /* how many it had; 0 if that is not known */
	struct followed_step {
		struct count_key key;
		uint64_t from_ns, until_ns;
	} * steps;
	size_t step_count, step_capacity;
};

/* A sample stands for `period_ns` around it, as far as no other moment has that. */
void followed_request__add(struct followed_request *request, const struct moment_record *moment,
			   uint64_t period_ns);
