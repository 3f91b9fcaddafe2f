/*
 * Finds the Rubies that the kernel side cannot enter by itself. It scans /proc, and follows up on
 * arrivals: the processes that bpf/core/arrivals.bpf.c reports as perhaps becoming Rubies.
 */
#pragma once

#include "trace/processes/admission.h"

#define MAX_ARRIVALS 256

/* Start it with the first two set. */
struct discovery {
	const struct trace *trace;
	struct admission *admission;
	struct arrival {
		struct arrival_record record;
		uint64_t since_ns, next_ns;
	} arrivals[MAX_ARRIVALS];
	size_t count;
	uint64_t next_ns; /* when the next one is due */
};

void discovery__scan(struct discovery *discovery);
/* An arrival is looked at ever more seldom, until it is clear what it is. */
void discovery__add_arrival(struct discovery *discovery, const struct arrival_record *record);

/* Looks at the arrivals that are due, and scans if that has been asked for. */
void discovery__update(struct discovery *discovery);
