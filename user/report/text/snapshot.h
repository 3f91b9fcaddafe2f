/* What `snapshot` prints: every thread's stack at one moment. */
#pragma once

#include "profile/profile.h"

enum thread_state {
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_WAITING_FOR_GVL,
	THREAD_STOPPED, /* by a signal or a debugger */
};

/* The ids are those of the events that the profile was given. */
struct snapshot_thread {
	uint32_t thread, stack;
	enum thread_state state;
	bool partial;	  /* its deepest frames changed while they were read, and are left out */
	uint32_t *fibers; /* the stacks of those that are parked */
	size_t fiber_count, fiber_capacity;
};

struct snapshot_process {
	uint32_t process;
	size_t first_thread, thread_count;
	const char *missing; /* why threads may be missing, or NULL */
	bool lacks_fibers;
};

struct snapshot {
	bool only_running; /* the other threads were left out */
	struct snapshot_process *processes;
	size_t process_count, process_capacity;
	struct snapshot_thread *threads;
	size_t thread_count, thread_capacity;
};

void report__write_snapshot(const struct profile *profile, const struct snapshot *snapshot,
			    FILE *out);
void report__write_snapshot_json(const struct profile *profile, const struct snapshot *snapshot,
				 FILE *out);
