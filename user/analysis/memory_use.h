/* What the readings of processes' memory say. */
#pragma once

#include "profile/model.h"

extern const char *const gc_stat_keys[GC_STAT_COUNT];

/* Why it has no reading, and why none of GC.stat; or NULL. */
const char *memory_use__why_unknown(const struct process *process);
const char *memory_use__why_no_gc(const struct process *process);

/* The rest need a reading. Changes count from this time to that of the last one. */
uint64_t memory_use__from_ns(const struct process *process);
/* Whether any time lies between those. */
bool memory_use__has_change(const struct process *process);
int64_t memory_use__change(const struct process *process, enum gc_stat stat);
int64_t memory_use__resident_change(const struct process *process);
/* A second. */
double memory_use__allocation_rate(const struct process *process);

/* Sums over processes that all lived to the end. A reading of one that ended is of no set time. */
struct memory_totals {
	const char *reason; /* why there are none, or NULL */
	double resident_bytes, live_objects, allocation_rate, major_gcs;
};

struct memory_totals memory_use__totals(const struct process_list *processes);
