/* The options that say how closely a live run looks. */
#pragma once

#include "cli/option_values.h"
#include "trace/tracer.h"

struct sampling_options {
	int64_t rate_hz;
	int exits;
	double budget; /* in percent */
	struct limits limits;
	bool wall, allocations;
};

#define USUAL_BUDGET_PERCENT 1
#define SAMPLING_DEFAULTS_AT(hz, percent)                                      \
	{                                                                      \
		.rate_hz = (hz), .budget = (percent), .limits = DEFAULT_LIMITS \
	}
#define SAMPLING_DEFAULTS SAMPLING_DEFAULTS_AT(99, USUAL_BUDGET_PERCENT)

#define DEFAULT_SLOW_NS (500 * NS_PER_MS)
#define SLOW_OPTION(offset)                                  \
	OPTION("slow", "DURATION", option__duration, offset, \
	       "Keep each request and job that takes longer than this (default 500ms)")

/* Fills a struct sampling_options. */
extern const struct option_group sampling_group;

/* Checks them, and sets their part of the tracer's options. */
int sampling_options__apply(const struct sampling_options *given, const struct arguments *arguments,
			    struct tracer_options *tracing, struct error *error);
