/* What a first reading of a merge's inputs decides: whether they fit together, and where. */
#pragma once

#include "event/recording/merge/inputs.h"
#include "util/interner.h"

/* About the year 2116. Two times up to this add up without overflow. */
#define MERGE_LAST_NS (1ULL << 62)

/* An input that has a start event. Its texts point into the events. */
struct merge_part {
	const struct merge_input *input;
	struct event_start start;
	struct event_end end;
	bool whole;
	bool has_hosts; /* it is itself a merge of several */
	uint64_t duration_ns;
	uint64_t pid_digest;
	size_t first_span, span_count;
	uint64_t wall_ns; /* where it begins on the wall clock */
};

/* One recording, or consecutive parts of one run. */
struct merge_chain {
	const struct merge_part *parts;
	size_t count;
	uint64_t from_ns, until_ns; /* in the merge */
	bool follows_gap;	    /* the part before its first is missing or cut */
	bool run_has_gap;
};

/* The time for which one input holds one process, since that input's start. */
struct process_span {
	uint32_t host;
	uint64_t pid, from_ns, until_ns;
	const struct merge_part *part;
};

struct merge_plan {
	struct merge_part *parts;
	size_t part_count, part_capacity;
	struct merge_chain *chains; /* by from_ns */
	size_t chain_count, chain_capacity;
	struct process_span *spans;
	size_t span_count, span_capacity;
	const char **startless; /* the names of the inputs that are left out */
	size_t startless_count, startless_capacity;
	struct interner hosts;
	bool names_hosts; /* each process is to say which host it is on */
	uint64_t duration_ns, uncovered_ns;
};

/* `plan` starts zeroed, and is to be freed even after a failure. */
int merge_plan__make(struct merge_plan *plan, const struct merge_input *inputs, size_t count,
		     struct error *error);
/* It suits __cleanup(). */
void merge_plan__free(struct merge_plan *plan);

/* The host of a part's processes, unless they name their own. Never empty. */
struct text merge_part__host(const struct merge_part *part);
