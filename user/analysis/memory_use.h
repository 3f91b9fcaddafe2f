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

struct memory_totals {
	bool are_known;
	double resident_bytes, live_objects; /* of the processes that were there at the end */
	double allocated, major_gcs;	     /* in the recording */
};

struct memory_totals memory_use__totals(const struct profile *profile,
					const struct process_list *processes);
