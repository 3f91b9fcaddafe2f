/* Sets up, opens and closes the features that options.h lists. */
#pragma once

#include "trace/feature.h"

/* These call the hook of that name in every feature, on or off. */
void feature_table__configure(struct program_setup *setup, const struct tracer_options *options);
void feature_table__describe_options(struct event_start *start,
				     const struct tracer_options *options);

/* Sets trace->features, and attaches them. They must be closed even if it fails. */
int feature_table__open(struct trace *trace, struct error *error);
void feature_table__close(struct trace *trace);
