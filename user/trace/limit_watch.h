/*
 * Keeps a trace within its limits, and tells the user of each that is reached. What is known stays
 * and what is new is dropped: hot code is met early, so what comes late is rare.
 */
#pragma once

#include "trace/processes/process_table.h"

struct limit_watch;

struct limit_watch *limit_watch__new(const struct trace *trace);
void limit_watch__free(struct limit_watch *watch);

/* At each drain. The next two give what it found. */
void limit_watch__update(struct limit_watch *watch);
bool limit_watch__is_out_of_memory(const struct limit_watch *watch);
uint64_t limit_watch__rss_bytes(const struct limit_watch *watch);

/* Adds a thread to its process, if there is room. */
void limit_watch__add_thread(struct limit_watch *watch, struct ruby_process *process,
			     const struct thread_record *record);
/* Counts a Ruby as lost, once. If it only lacked room, it is tried again. */
void limit_watch__turn_away(struct limit_watch *watch, pid_t pid, bool for_room);

void limit_watch__begin_scan(struct limit_watch *watch);
void limit_watch__begin_part(struct limit_watch *watch);
