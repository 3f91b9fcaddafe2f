/* The Rubies that are running now, found through /proc alone. */
#pragma once

#include "trace/processes/process.h"
#include "trace/target.h"

struct scan_result {
	size_t found;
	size_t unreadable; /* processes that rbloupe is not allowed to look at */
	pid_t first_unreadable;
	size_t refused;	      /* Rubies that cannot be traced */
	struct error refusal; /* the first one's reason */
};

struct scan_visitor {
	void (*visit)(struct ruby_process *process, void *context);
	/* For a Ruby that is refused, or whose memory cannot be read. May be NULL. */
	void (*skip)(pid_t pid, struct known_binary *binary, void *context);
	void *context;
};

/*
 * Visits each Ruby of the target, with its title and JIT read. A process lasts for its visit, and a
 * binary as long as `catalog`, or without one, as the scan.
 */
struct scan_result process_scan__run(struct target *target, struct catalog *catalog,
				     const struct scan_visitor *visitor);
