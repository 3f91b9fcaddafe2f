/* The objects that some processes allocated, by line and class, with how far to trust that. */
#pragma once

#include "analysis/figure.h"
#include "profile/model.h"

struct allocated {
	uint64_t objects, bytes;
	double variance; /* of the objects */
};

/* Adds a count of any type. */
void allocated__add(struct allocated *sum, const struct count *count);

struct allocation_totals {
	const char *reason; /* why there are none, or NULL */
	struct allocated all;
	uint64_t unsampled; /* the objects among those that no sample stands for */
	uint64_t hidden;    /* those among them of lines that never begin a page */
	uint64_t doubtful;  /* the unsampled of processes that have samples */
	bool ranks;	    /* they are few enough to leave the order of the lines as it is */
};

struct allocation_totals allocations__totals(const struct profile *profile,
					     const struct process_list *processes);
/* On how they were counted. The caller frees it. */
char *allocations__sentence(const struct allocation_totals *totals);
/* The objects of a part of them. Any of the doubtful may belong to it. */
struct figure allocations__figure(const struct allocation_totals *totals, struct allocated part,
				  double margin);

struct allocation_site {
	uint32_t frame, class;
	struct allocated sum;
};

struct allocation_sites {
	struct allocation_site *items; /* the most objects first */
	size_t count, capacity;
};

/* Gives the frame that a stack's objects count for. */
typedef uint32_t site_frame(const void *context, uint32_t stack);

/* Without the unsampled. With no `frame_of`, a site is the innermost Ruby frame. */
struct allocation_sites allocations__sites(const struct profile *profile,
					   const struct process_list *processes,
					   site_frame *frame_of, const void *context);
/* It suits __cleanup(). */
void allocation_sites__free(struct allocation_sites *sites);
