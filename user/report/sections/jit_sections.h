/* The parts of the `exits` report that come from the JIT's own counters. */
#pragma once

#include "analysis/jit/jit_stats.h"
#include "util/text.h"

/* A line for the processes that have run out of code memory, if any has. */
void jit_sections__warn(const struct profile *profile, const struct process_list *processes,
			FILE *out);

/* "99.52%", "603.6" or "n/a" */
struct words jit_sections__figure(const struct jit_stats *stats, enum derived_stat which);

/* Performance Metrics, Code Generation and Compilation Statistics. */
void jit_sections__figures(const struct jit_stats *stats, const struct process_list *processes,
			   FILE *out);

/* From the counters if the processes keep them, else from `insns`, the probes' ranked counts. */
void jit_sections__reasons(const struct profile *profile, const struct jit_stats *stats,
			   const struct tally *insns, FILE *out);
