/* What a profile's compilations add up to, and whether it has them all. */
#pragma once

#include "profile/model.h"

struct compile_coverage {
	bool recorded;	    /* if not, only `reason` is set */
	const char *reason; /* why they were not, or why some are missing; else NULL */
	const char *invalidations_reason; /* why it is not known which were invalidated, or NULL */
};

struct compile_coverage compiles__coverage(const struct profile *profile,
					   const struct process *process);

/* Some processes' compilations, in the order in which they began. */
struct compile_list {
	const struct compile **items;
	size_t count;
};

struct compile_list compiles__of(const struct profile *profile,
				 const struct process_list *processes);
/* It suits __cleanup(). */
void compile_list__free(struct compile_list *list);

/* The frame of the method that was compiled. */
static inline const struct frame *compile__frame(const struct profile *profile,
						 const struct compile *compile)
{
	return profile__leaf(profile, compile->stack);
}

/* The compilation that a process's crashing thread had begun and never finished, or NULL. */
const struct compile *compiles__crashed_in(const struct profile *profile,
					   const struct process *process);

/* The sums of some compilations. */
struct compile_totals {
	const struct compile *first;
	uint64_t count, failed, invalidated;
	uint64_t unmeasured, unsized; /* those without a time and blocks, and without bytes */
	int64_t time_ns, blocks, bytes;
};

void compile_totals__add(struct compile_totals *totals, const struct profile *profile,
			 const struct compile *compile);

/* The totals of each method, the slowest to compile first. The caller frees them. */
struct compile_totals *compiles__by_method(const struct profile *profile,
					   const struct compile_list *list, size_t *count);
