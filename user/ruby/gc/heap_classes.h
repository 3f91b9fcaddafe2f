/* Counts a running VM's objects by class. It looks at nothing in an object but flags and class. */
#pragma once

#include "ruby/gc/gc_stats.h"
#include "ruby/vm/threads.h"

struct heap_class {
	char *name;
	uint64_t count, bytes; /* of their slots, without what those point to */
	uint64_t old;	       /* those of them that only a major GC can free */
};

struct heap_classes {
	const char *reason;	  /* why there are none, or NULL */
	struct heap_class *items; /* the most bytes first */
	size_t count, capacity;
	/* What happened while the heap was read. */
	uint64_t allocated, freed, gcs, pages_missed;
	uint64_t gc_count, major_gc_count; /* by its end */
	bool met_major_gc;		   /* so the old ones are not known */
	bool has_ractors;		   /* whose allocations the VM counts only later */
};

struct heap_progress {
	void (*show)(double part, void *context);
	void *context;
};

/* `stats` may be NULL. The first gives NULL for a kind of Ruby whose objects' classes can be read.
 */
const char *heap_classes__why_unsupported(const struct ruby_vm *vm, const struct gc_stats *stats);
struct heap_classes heap_classes__count(const struct live_vm *vm, const struct gc_stats *stats,
					struct heap_progress progress);
void heap_classes__free(struct heap_classes *classes);
