/* Waits by the application's line that led to them, and who held the GVL while others waited. */
#pragma once

#include "analysis/origins.h"

struct wait_line {
	uint32_t frame; /* as origins__own_frame gives it */
	uint32_t call;	/* the method that blocked */
	enum wait kind;
	const struct origin_time *spender;
	uint64_t ns;
	uint64_t waits; /* how many ended; 0 if that is not known */
};

struct wait_lines {
	struct wait_line *items;
	size_t count;
};

/* Those in which a thread was blocked and not idle, the longest first. */
struct wait_lines wait_lines__of(const struct profile *profile, const struct origins *origins,
				 const struct process_list *processes);
/* It suits __cleanup(). */
void wait_lines__free(struct wait_lines *lines);

/* The innermost method of a wait's stack, below the frames that say that it waits. */
uint32_t wait_lines__call_in(const struct profile *profile, uint32_t stack);

enum {
	HOLDER_FRAME,
	HOLDER_ENDPOINT
};

/* Ranks the nanoseconds that threads waited while such a line ran. */
struct tally gvl_holders__of(const struct profile *profile, const struct origins *origins,
			     const struct process_list *processes);
/* Why they cannot be known, or NULL. */
const char *gvl_holders__why_unknown(const struct profile *profile, const struct process *process);
