/*
 * Keeps a trace within its limits, and tells the user of each that is reached. What is known stays
 * and what is new is dropped: hot code is met early, so what comes late is rare.
 */
#pragma once

#include "trace/processes/process_table.h"
#include "util/number_map.h"

/* Start it with only `trace` set. Others read `rss_bytes` and `out_of_memory`. */
struct limit_watch {
	const struct trace *trace;
	uint64_t rss_bytes;
	bool out_of_memory, dropped_threads;
	bool had_no_room; /* for a process, since the last scan */
	unsigned int told;
	/* The pids that count as lost: met since the last scan began, and in the one before. */
	struct number_map turned_away, earlier;
	uint64_t lost_in_kernel;
};

void limit_watch__free(struct limit_watch *watch);

/* At each drain.  */
void limit_watch__update(struct limit_watch *watch);

/* Adds a thread to its process, if there is room. */
void limit_watch__add_thread(struct limit_watch *watch, struct ruby_process *process,
			     const struct thread_record *record);
/* Counts a Ruby as lost, once. If it only lacked room, it is tried again. */
void limit_watch__turn_away(struct limit_watch *watch, pid_t pid, bool for_room);

void limit_watch__begin_scan(struct limit_watch *watch);
void limit_watch__begin_part(struct limit_watch *watch);
