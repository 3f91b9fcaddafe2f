/* Takes the steps with which a recording starts, and traces nothing, to see which succeed. */
#pragma once

#include "host/restrictions.h"
#include "trace/kernel/programs.h"

/* The first step that failed. */
enum dry_run_step {
	STEP_NONE,
	STEP_CALLS, /* bpf or perf_event_open does not reach the kernel */
	STEP_LOAD,
	STEP_SAMPLE,
};

struct dry_run {
	enum call_fate bpf_call, perf_call;
	enum dry_run_step failed;
	int status; /* of that step */
	struct error error;

	/* These are known only if no step failed. */
	struct error
		options_error; /* why --wall, --native and --compiles cannot be had, or empty */
	int uprobe_status;
	bool by_trace_events;
	const char *no_budget_reason; /* why --exits auto counts nothing, or NULL */
	bool counters_at_exit, counters_at_exec;
};

/* Returns the programs, loaded and idle, for the caller to close. NULL if a step failed. */
struct programs *dry_run__make(struct dry_run *dry_run, bool family_only, unsigned int rate_hz);
