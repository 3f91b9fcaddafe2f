/* One request or job while it is followed: how long it is known to have lasted, and its moments. */
#pragma once

#include "records/moment.h"
#include "util/common.h"
#include "util/number_map.h"

/* With more, each two become the longer one. */
#define MAX_REQUEST_STEPS 1024
#define MAX_WALKED_CALLS 1024

struct followed_request {
	uint64_t identity; /* as in struct request_watch; 0 for none */
	/* It was going on at the middle two. The outer ones are zeroed where they are not known. */
	struct thread_time before, first, last, after;
	struct followed_step {
		struct count_key key;
		uint64_t from_ns, until_ns;
	} * steps;
	size_t step_count, step_capacity;
	/* These two hold only with `is_counted`: see bpf/call_counter.h. */
	struct walked_call {
		struct count_key key;
		uint32_t site;
	} * walked;
	size_t walked_count, walked_capacity;
	struct number_map calls; /* by site, where it had more than one */
	bool is_counted;
};

/* A sample stands for `period_ns` around it, as far as no other moment has that. */
void followed_request__add(struct followed_request *request, const struct moment_record *moment,
			   uint64_t period_ns);
void followed_request__add_calls(struct followed_request *request, struct site_calls counted);
/* Leaves it zeroed. */
void followed_request__free(struct followed_request *request);
