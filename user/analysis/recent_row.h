/* One process's figures over a span of a live trace, and how far they can be trusted. */
#pragma once

#include "analysis/exits/exit_parts.h"
#include "profile/recent.h"

struct recent_row {
	uint64_t id;
	/* Its counts and totals are those of the span. It holds until the next event. */
	const struct process *process;
	double seconds;		 /* of the span since it appeared; 0 if too few to divide by */
	double cpu;		 /* 1 for a whole CPU; negative if it is not known */
	struct exit_count exits; /* in the span; only side exits, and none by the VM's count */
};

/* A row for each of recent__processes. The caller frees the array. */
struct recent_row *recent_rows__of(const struct recent *recent, size_t *count);

/* The length of the whole span; 0 if it is too short to divide by. */
double recent_span__seconds(const struct recent_span *span);

/* Ranks the parts of its side exits, which are by site. */
struct tally recent_row__exit_sites(const struct recent_row *row, const struct exit_parts *parts);
