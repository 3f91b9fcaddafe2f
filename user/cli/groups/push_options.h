/* The options that say where `serve` pushes profiles. */
#pragma once

#include "cli/option_values.h"
#include "serve/push/push_plan.h"

struct push_options {
	struct receiver_options receivers[PROTOCOL_COUNT];
	struct receiver_options shared; /* its tenant and TLS files are those of every receiver */
	struct push_plan plan;
};

#define PUSH_DEFAULTS                                                  \
	{                                                              \
		.plan = {.queue_bytes = 16 << 20, .most_series = 500 } \
	}

/* Fills a struct push_options. */
extern const struct option_group push_group;

/* Checks them, reads their files, and completes the plan, which the caller frees in any case. */
int push_options__apply(struct push_options *given, const struct arguments *arguments,
			struct error *error);
