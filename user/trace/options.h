/* What a trace can do: its features, and the options that steer them. */
#pragma once

#include "events.h"
#include "host/perf_events.h"
#include "trace/limits.h"
#include "util/names/method_filter.h"

/* Each name is that of a `struct feature NAME_feature`. Their hooks are called in this order. */
#define FEATURES(X)      \
	X(samples)       \
	X(endpoints)     \
	X(windows)       \
	X(exits)         \
	X(invalidations) \
	X(compiles)      \
	X(crashes)       \
	X(failures)      \
	X(waits)         \
	X(long_waits)    \
	X(parked_waits)  \
	X(moments)       \
	X(requests)      \
	X(cpu_limits)    \
	X(memory)        \
	X(allocations)   \
	X(native)

enum exits_mode {
	EXITS_AUTO,
	EXITS_EXACT,
	EXITS_OFF,
};

struct tracer_options {
	unsigned int rate_hz;
	enum exits_mode exits;
	double budget;		/* the share of a process's CPU time that EXITS_AUTO may cost it */
	bool budget_is_for_all; /* sampling and rbloupe's own work come out of it too */
	pid_t server_pid;	/* whose work is rbloupe's own too, or 0 */
	COUNTING_OPTIONS(AS_OPTION_FLAG)
	uint64_t slow_ns;  /* 0 to follow no requests, and to keep no moments */
	bool rare_classes; /* get more than their share of the samples of allocations */
	bool no_titles;
	bool diagnose, for_replay;
	const struct method_filter *compiles;	 /* NULL to record none */
	struct perf_event_list perf_events;	 /* to count in each of them */
	const char *compiles_text, *event_names; /* those two as they were given */
	char *const *command; /* that is about to be run, so that its Ruby is known beforehand */
	pid_t command_pid;
	const char *target; /* in words */
	const char *host;   /* NULL for the kernel's name for it */
	struct limits limits;
	/*
	 * If set, a recording ends and the next begins this often, and what the last no longer
	 * needed is forgotten. It cannot go with diagnose or compiles, which hold on to
	 * names.
	 */
	uint64_t part_ns;

	/* These are for the live run. The tracer only records them. */
	uint64_t limit_ns; /* 0 for no limit */
	bool subprocesses, keep_root;
};
