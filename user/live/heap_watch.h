/* heap --watch: reads the heaps now and then, while a trace samples what they allocate. */
#pragma once

#include "analysis/origins.h"
#include "live/inspection.h"
#include "ruby/gc/heap_growth.h"

struct heap_watch {
	struct profile *profile; /* of the trace */
	struct origins *origins; /* of that, once it has ended */
	struct watched_heap {
		pid_t pid;
		struct heap_history history;
	} * heaps;
	size_t count, capacity;
};

/* Fills a zeroed struct, until the time is over or a signal comes. Free it whatever it returns. */
int heap_watch__run(struct heap_watch *watch, const struct target_request *target,
		    uint64_t duration_ns, struct error *error);
void heap_watch__free(struct heap_watch *watch);

/* It is empty for a pid that was not watched. */
const struct heap_history *heap_watch__history(const struct heap_watch *watch, pid_t pid);
/* In the profile; NULL if it is not there. */
const struct process *heap_watch__process(const struct heap_watch *watch, pid_t pid);

/* One reading, with progress on the terminal unless `is_quiet`. */
struct heap_classes heap_watch__read(struct ruby_process *process, bool is_quiet);
