/*
 * A part of a recording: some processes and threads, and a range of time. It stands before a
 * profile, and passes events on as if only that part had been recorded.
 */
#pragma once

#include "event/listener.h"
#include "profile/label_filter.h"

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
};

struct selection;

/* The rules' pointers must outlive it. */
struct selection *selection__new(const struct selection_rules *rules);
void selection__free(struct selection *selection);

/* The recording is read twice: first into the one, and then into the other. */
struct listener selection__surveyor(struct selection *selection);
struct selection_survey selection__survey(const struct selection *selection);
struct listener selection__filter(struct selection *selection, struct listener next);
