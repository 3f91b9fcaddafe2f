/* Emits the events that describe processes and their threads. */
#pragma once

#include "trace/processes/process.h"

struct announcer {
	const struct listeners *listeners;
	struct dictionary *dictionary;
	uint64_t start_ns; /* of the recording, on the monotonic clock */
	bool no_titles, in_parts;
	uint32_t processes, threads; /* how many have been announced */
};

/* Emits a process if it is new, and then whatever is pending. Returns whether it was new. */
bool announcer__update(struct announcer *announcer, struct process *process);

/* The recording's id for one of a process's threads, or 0. `owner` has been announced. */
uint32_t announcer__thread(struct announcer *announcer, struct process *process,
			   const struct process *owner, uint64_t id);

/* Makes a process new again, for the next part of a run, with all that is known of it pending. */
void announcer__carry_over(struct process *process);

void announcer__end(struct announcer *announcer, const struct process *process);

/* A time on the monotonic clock, as the recording has it. */
static inline uint64_t announcer__elapsed(const struct announcer *announcer, uint64_t time_ns)
{
	return time_ns > announcer->start_ns ? time_ns - announcer->start_ns : 0;
}
