/* Emits the events that describe processes and their threads. */
#pragma once

#include "trace/names/dictionary.h"
#include "trace/options.h"
#include "trace/processes/process.h"

struct announcer;

struct endpoint_label {
	uint64_t id;
	const char *name;
	enum endpoint_kind kind;
	enum endpoint_rank rank;
};

/* `options` is NULL outside a trace. Free it with free(). */
struct announcer *announcer__new(const struct listeners *listeners, struct dictionary *dictionary,
				 const struct tracer_options *options);
struct dictionary *announcer__dictionary(const struct announcer *announcer);

/* A recording starts at this time on the monotonic clock, and numbers its processes from 1. */
void announcer__start(struct announcer *announcer, uint64_t start_ns);
uint64_t announcer__start_ns(const struct announcer *announcer);

/* Emits a process if it is new, and then whatever is pending. */
void announcer__update(struct announcer *announcer, struct ruby_process *process);

/* The recording's id for one of a process's threads, or 0. `owner` has been announced. */
uint32_t announcer__thread(struct announcer *announcer, struct ruby_process *process,
			   const struct ruby_process *owner, uint64_t id,
			   const struct endpoint_label *endpoint);

/* Makes a process new again, for the next part of a run, with all that is known of it pending. */
void announcer__carry_over(struct ruby_process *process);

void announcer__end(struct announcer *announcer, const struct ruby_process *process);

/* A time on the monotonic clock, as the recording has it. */
uint64_t announcer__elapsed(const struct announcer *announcer, uint64_t time_ns);
