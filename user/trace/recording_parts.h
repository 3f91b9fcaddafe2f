/*
 * Emits the start and the end of a recording. An always-on trace is a run of recordings, its parts,
 * that each stand alone, so that the names that are no longer seen can be forgotten.
 *
 * The kernel side sends each name once in an era. A new era begins one drain before a part ends:
 * by then every count of the old one has been drained, and what has been sent since is all that the
 * next part can need.
 */
#pragma once

#include "trace/feature.h"

/* Start it with only `trace` set. */
struct recording_parts {
	const struct trace *trace;
	uint64_t run, number;
	bool renewing;
	struct event_cost spent; /* before this part */
};

void recording_parts__emit_start(struct recording_parts *parts);
void recording_parts__emit_end(const struct recording_parts *parts);

/* These go around each drain. The first returns whether the part ends with that drain. */
bool recording_parts__prepare(struct recording_parts *parts, uint64_t now);
void recording_parts__conclude(struct recording_parts *parts, uint64_t now, bool ends);
