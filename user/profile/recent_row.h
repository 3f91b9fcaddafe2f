/* One process's figures over a span of a live trace, and how far they can be trusted. */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"

struct recent_span {
	uint64_t clocks; /* so far */
	uint64_t from_ns, until_ns;
	uint64_t lost[LOSS_COUNT];
};

struct recent_row {
	uint64_t id;
	/* Its counts and totals are those of the span. It holds until the next event. */
	const struct process *process;
	double seconds; /* of the span since it appeared; 0 if too few to divide by */
	double cpu;	/* 1 for a whole CPU; negative if it is not known */
	enum {
		RATE_UNKNOWN,
		RATE_AT_LEAST,
		RATE_ESTIMATED,
		RATE_EXACT,
	} exits_are;
	const char *exits_reason; /* why they are not known, or only a lower bound */
	double exits;		  /* side exits in the span */
	double exit_scale; /* what an estimate is multiplied by, for time that no window saw */
};

/* `windows` has the sums of the process's exit_windows events in the span. */
struct recent_row recent_row__of(const struct profile *code, const struct recent_span *span,
				 const struct process *process,
				 const struct window_totals *windows);

/* Ranks its side exits by site, with the keys of side_exits__sites. */
struct tally recent_row__exit_sites(const struct profile *code, const struct recent_row *row);
