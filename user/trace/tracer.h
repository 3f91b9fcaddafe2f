/* A live trace: it follows the target's Rubies, and turns what the kernel counts into events. */
#pragma once

#include "event/listener.h"
#include "host/perf_events.h"
#include "trace/limits.h"
#include "trace/target.h"
#include "util/method_filter.h"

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
	bool wall;
	bool native;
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
	 * needed is forgotten. It cannot go with wall, diagnose or compiles, which hold on to
	 * names.
	 */
	uint64_t part_ns;

	/* The tracer only records these. */
	uint64_t limit_ns;
	bool subprocesses, keep_root;
};

struct tracer;

/* Loads the programs and finds the Rubies. It emits nothing yet. The arguments must outlive it. */
int tracer__open(struct tracer **opened, const struct tracer_options *options,
		 struct target *target, const struct listeners *listeners, struct error *error);
void tracer__close(struct tracer *tracer);

/* Emits the start event and begins to sample. */
int tracer__start(struct tracer *tracer, struct error *error);

/*
 * Does its work until `other` is readable, a process ends, the counts have been drained, or the
 * monotonic clock reaches `deadline_ns`. Returns whether `other` is readable.
 */
bool tracer__work(struct tracer *tracer, int other, uint64_t deadline_ns);

/* Takes out the probes before rbloupe stops itself. They go in again when it goes on. */
void tracer__suspend(struct tracer *tracer);

/* Takes the probes out, and emits the last counts. */
void tracer__stop(struct tracer *tracer);

/* Stops, unless it has, and emits the end event. */
void tracer__finish(struct tracer *tracer);

/* Whether a process of the target's family, Ruby or not, is still alive. */
bool tracer__has_family(const struct tracer *tracer);

struct tracer_status {
	size_t alive;
	size_t seen;		     /* ever */
	const struct error *refusal; /* why the first Ruby that could not be traced was not */
	size_t failures;	     /* that --diagnose has kept */
};

struct tracer_status tracer__status(const struct tracer *tracer);
