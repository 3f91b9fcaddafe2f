/* The call sites at which JIT code uses dynamic dispatch, and the classes that they saw. */
#pragma once

#include "analysis/exits/site.h"

struct dispatch_site {
	struct tally_row row;	/* counts the samples in which it was the innermost such call */
	uint64_t self;		/* those in which its callee was the innermost Ruby frame */
	struct tally receivers; /* ranked; key: the name of a class */
};

struct dispatch_sites {
	struct dispatch_site *items; /* by `self`, then by samples */
	size_t count;
	size_t ranked; /* the first so many have enough samples for their order to mean something */
};

struct dispatch_sites dispatch_sites__of(const struct profile *profile,
					 const struct process_list *processes);
/* It suits __cleanup(). */
void dispatch_sites__free(struct dispatch_sites *sites);

/* A sentence on the sites with too few samples, or NULL. The caller frees it. */
char *dispatches__unranked(const struct dispatch_sites *sites);
