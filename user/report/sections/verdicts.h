/* Shows the verdicts that reports open with: what is slow, and how well the JIT does. */
#pragma once

#include <jansson.h>

#include "analysis/slow_verdict.h"

/* Each returns a new object with `headline`, `detail` and `tone`; the JIT's has its figures too. */
json_t *verdicts__jit(const struct profile *profile, const struct process_list *processes);
json_t *verdicts__slow(const struct profile *profile, const struct stack_weights *samples,
		       const struct origin_times *gems, const struct endpoint_times *endpoints,
		       const struct tally *entry_points);

/* The verdict on the JIT, as a section of a text report. */
void verdicts__write_jit(const struct profile *profile, const struct process_list *processes,
			 FILE *out);
