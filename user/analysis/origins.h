/* Whose code time was spent in, going by paths: by gem, and by the application's entry points. */
#pragma once

#include "analysis/measure.h"
#include "profile/tally.h"
#include "util/names/origin.h"

struct origin origin__of_frame(const struct profile *profile, const struct frame *frame);

/* The origins in each of a profile's stacks, worked out once for any number of totals. */
struct origins;

/* The profile must outlive it, and take no more events. */
struct origins *origins__new(const struct profile *profile);
/* For __cleanup(). */
void cleanup_origins(struct origins **origins);

/*
 * The longest part of a stack that ends in the application's code, or ROOT_STACK. Code that has
 * only handed control on does not count, as a middleware does and an `around_action`.
 */
uint32_t origins__own_stack(const struct origins *origins, uint32_t stack);
/* The first frame at the line that this ends in; without one, the innermost Ruby frame. */
uint32_t origins__own_frame(const struct origins *origins, uint32_t stack);

struct origin_time {
	char *name; /* a gem's, or the kind's in brackets: "(application)" */
	enum origin_kind kind;
	uint64_t self;	/* core code counts for its caller */
	uint64_t total; /* samples with its code anywhere in the stack */
	bool passes_on; /* it is in many stacks, but next to none of the time is its own */
};

struct origin_times {
	struct origin_time *items;
	size_t count;
};

/* Whose code a stack's time is spent in: that of its innermost frame that is not core code. */
const struct origin_time *origins__spender(const struct origins *origins, uint32_t stack);
/* The same as a number, for a key; and back. */
uint32_t origins__spender_number(const struct origins *origins, uint32_t stack);
const struct origin_time *origins__numbered(const struct origins *origins, uint64_t number);

/* The most self time first. */
struct origin_times origins__times(const struct origins *origins,
				   const struct stack_weights *weights);
/* It suits __cleanup(). */
void origin_times__free(struct origin_times *times);

#define NO_ENTRY_POINT UINT64_MAX
#define NO_ENTRY_POINT_NAME "(no application code)"

/* Ranks entry points. Key: a method, the frame of a context switch, or NO_ENTRY_POINT. */
struct tally origins__entry_points(const struct origins *origins,
				   const struct stack_weights *weights);
