/* What is slow, in words: the hottest method, gem, and endpoint or entry point. */
#pragma once

#include "analysis/app/endpoints.h"

#define CONTEXT_SWITCH_MEANING                                                                   \
	"[context switch] is the kernel's work of putting threads to sleep and waking them. It " \
	"has no stack; recording with --wall shows where they sleep."

/* The caller frees both. */
struct slow_verdict {
	char *headline, *detail;
};

struct slow_verdict slow_verdict__of(const struct profile *profile,
				     const struct stack_weights *samples,
				     const struct origin_times *gems,
				     const struct endpoint_times *endpoints,
				     const struct tally *entry_points);
