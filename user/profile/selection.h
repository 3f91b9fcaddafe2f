/*
 * A part of a recording: some processes and threads, and a range of time. It stands before a
 * profile, and passes events on as if only that part had been recorded.
 */
#pragma once

#include "event/listener.h"
#include "profile/label_filter.h"
#include "util/number_map.h"

struct selection_rules {
	struct label_filter
		*filter;	 /* NULL for all. Its words are added to the recording's target. */
	uint64_t from_ns, to_ns; /* 0 for the start, and for the end */
	bool no_lines;
};

/* What a first reading found. The range begins and ends at clock events, as counts do. */
struct selection_survey {
	size_t processes; /* that were picked */
	size_t processes_in_range;
	uint64_t from_ns, to_ns; /* equal if no time was */
	uint64_t duration_ns;
	uint64_t requests_ns; /* the clock at which the last slow one that began before `to_ns` ends
			       */
};

/* Set the rules, whose pointers must outlive it, and zero the rest. */
struct selection {
	struct selection_rules rules;
	struct selection_survey survey;
	struct number_map processes, threads, compiles; /* kept or dropped, by id */
	struct number_map pids;				/* likewise */
	struct listener next;
	struct event_cost cost_before, cost_after; /* the range; zeroed without cost events */
	uint64_t clock_ns;
	bool has_begun;
	bool keeps_steps; /* of the last request */
	struct earlier_jit *earlier;
	size_t earlier_count, earlier_capacity;
	struct number_map earlier_of_process;
};

/* It suits __cleanup(). */
void selection__free(struct selection *selection);

/* The recording is read twice: first into the one, and then into the other. */
struct listener selection__surveyor(struct selection *selection);
struct listener selection__filter(struct selection *selection, struct listener next);
