/* What to fix first: all findings, the costliest first. */
#pragma once

#include "analysis/findings/finding.h"

struct findings {
	const char *reason; /* why there can be none; else NULL */
	uint64_t samples;
	struct finding *items;
	size_t count;
	double wall_samples; /* all time but the idle, in the unit of samples */
	uint64_t observations;
};

struct findings findings__of(const struct profile *profile, const struct process_list *processes,
			     const struct origins *origins, const struct interpreted *interpreted);
/* It suits __cleanup(). */
void findings__free(struct findings *findings);

/* In percent of all samples, of all wall-clock time or of the resident memory. */
struct figure findings__cost(const struct findings *findings, const struct finding *finding);
/* "4.1 to 5.2"; empty for a cost that is no estimate. */
struct words findings__interval(struct figure cost);
/* "CPU time", "wall-clock time" or "resident memory" */
const char *findings__whole(const struct finding *finding);
/* There are none, but that says nothing. */
bool findings__lack_samples(const struct findings *findings);
/* What a report says where there are none. */
const char *findings__none(const struct findings *findings);
