/* A live trace: it follows the target's Rubies, and turns what the kernel counts into events. */
#pragma once

#include "event/listener.h"
#include "trace/options.h"
#include "trace/target.h"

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
