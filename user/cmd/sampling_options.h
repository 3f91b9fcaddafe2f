/* The options that say how closely a live run looks. */
#pragma once

#include "cmd/options.h"
#include "trace/tracer.h"

struct sampling_options {
	int64_t rate_hz;
	int exits;
	double budget; /* in percent */
};

#define SAMPLING_DEFAULTS                  \
	{                                  \
		.rate_hz = 99, .budget = 1 \
	}

/* Fills a struct sampling_options. */
extern const struct option_group sampling_group;

/* Checks them, and sets their part of the tracer's options. */
int sampling_options__apply(const struct sampling_options *given, struct tracer_options *tracing,
			    struct error *error);
